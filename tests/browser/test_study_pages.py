import pytest
from playwright.sync_api import expect

from tests.support.pages import wait_for_charts


@pytest.mark.thorough
def test_a_study_runs_from_its_form_to_a_report_that_opens_offline(page, browser, tmp_path):
    page.goto("studies")
    page.get_by_role("button", name="Choose settings").click()
    for name, value in {"bases": "6-7", "targets": "3", "repeats": "2", "buckets": "0.25, 0.3"}.items():
        page.locator(f"[name={name}]").fill(value)
    page.get_by_role("button", name="Run with these settings").click()
    expect(page.locator(".field:has([name=buckets]) .field-error")).to_contain_text("at least the width")

    page.locator("[name=buckets]").fill("0.25, 0.75")
    page.get_by_role("button", name="Run with these settings").click()
    page.get_by_role("link", name="Base 7").click()
    expect(page.locator("#base-7-mean")).to_be_attached()
    wait_for_charts(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download report.html").click()
    download.value.save_as(tmp_path / "report.html")

    with browser.new_context(offline=True) as context:
        alone = context.new_page()
        alone.goto((tmp_path / "report.html").as_uri())
        expect(alone.locator('evo-chart[state="ready"]')).to_have_count(10)
