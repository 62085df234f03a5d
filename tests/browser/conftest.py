"""One browser and one tab for all these tests, as a new tab takes seconds to compile Plotly.

They close with this package, because Playwright keeps an event loop running that other tests must not meet.
"""

import pytest
from playwright.sync_api import sync_playwright

from tests.support.pages import WINDOW, watched_tab


@pytest.fixture(scope="package")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="package")
def tab(browser, server):
    with watched_tab(browser, server.url) as watched:
        yield watched


@pytest.fixture
def page(tab, server):
    """A page signed in as the owner. A script error or a request to another host fails the test."""
    page, faults = tab
    faults.clear()
    page.goto(server.sign_in_link)
    yield page
    for other in page.context.pages[1:]:
        other.close()
    page.context.set_offline(False)
    # A live page would go on asking for news.
    page.goto("healthz")
    page.evaluate("localStorage.clear(), sessionStorage.clear()")
    page.context.clear_cookies()
    page.set_viewport_size(WINDOW)
    page.emulate_media(color_scheme="light")
    assert faults == []
