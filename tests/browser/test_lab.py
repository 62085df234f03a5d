import pytest
from playwright.sync_api import expect

from tests.support.pages import watched_page
from tests.support.servers import spec


def revealed(scope):
    field = scope.locator(".secret:visible input")
    expect(field).to_be_focused()
    return field.input_value()


@pytest.mark.thorough
def test_a_colleague_joins_makes_a_token_and_recovers_a_forgotten_password(page, browser, server):
    page.goto("people")
    page.get_by_role("button", name="Create invitation").click()
    with watched_page(browser, server.url) as colleague:
        colleague.goto(revealed(page))
        colleague.get_by_label("Name").fill("<b>newcomer")
        colleague.get_by_label("Password").fill("the first password")
        colleague.get_by_role("button", name="Join").click()
        colleague.get_by_role("link", name="<b>newcomer").click()
        colleague.get_by_label("What for").fill("notebook")
        colleague.get_by_role("button", name="Create token").click()
        script = server.client(revealed(colleague))
        assert script.get("/account").json()["role"] == "member"
        colleague.get_by_role("button", name="Revoke").click()
        expect(colleague.locator("#new-token")).to_be_hidden()
        assert script.get("/account").status_code == 401

        page.reload()
        page.get_by_role("button", name="Manage <b>newcomer").click()
        dialog = page.get_by_role("dialog")
        dialog.get_by_role("button", name="Create sign-in link").click()
        colleague.goto(revealed(dialog))
        colleague.get_by_label("New password").fill("the second password")
        colleague.get_by_role("button", name="Set password").click()
        expect(colleague.get_by_text("Your password is set")).to_be_visible()
        dialog.get_by_label("Storage at most").fill("0.5")
        dialog.get_by_role("button", name="Save").click()
        expect(page.get_by_role("row", name="newcomer")).to_contain_text("0.5 GB")

        colleague.get_by_role("button", name="Sign out").click()
        colleague.wait_for_url("**/sign-in")
        colleague.goto("server")
        colleague.get_by_label("Name").fill("<b>newcomer")
        colleague.get_by_label("Password").fill("the second password")
        colleague.keyboard.press("Enter")
        expect(colleague.get_by_role("row", name="newcomer")).to_contain_text("500 MB")


def test_a_lone_run_is_shared_by_link_until_the_link_is_revoked(page, browser, server):
    experiment, [run] = server.complete(spec())
    page.goto(f"runs/{run}")
    page.get_by_role("button", name="Share").click()
    with page.expect_response(lambda response: response.request.method == "PATCH"):
        page.get_by_label("Everyone with an account").check()
    assert server.get(f"/experiments/{experiment}")["shared"]
    page.get_by_label("For whom").fill("referee")
    page.get_by_role("button", name="Create link").click()
    with watched_page(browser, server.url) as guest:
        guest.goto(revealed(page))
        expect(guest).to_have_url(f"{server.url}/runs/{run}")
        expect(guest.get_by_role("button", name="Delete")).to_have_count(0)
        page.get_by_role("button", name="Revoke referee").click()
        expect(page.get_by_text("No link is in use")).to_be_visible()
        guest.reload()
        expect(guest.get_by_role("heading", name="Sign in")).to_be_visible()
