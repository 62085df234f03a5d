import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pwdlib import PasswordHash
from pwdlib.hashers.argon2 import Argon2Hasher
from sqlalchemy import select, update
from starlette.testclient import TestClient
from typer.testing import CliRunner

from evoscope.accounts import passwords, users
from evoscope.base.errors import Conflict, NotFound
from evoscope.cli import app as commands
from evoscope.storage.models import Role, SignInAttempt, Token, User
from evoscope.web.application import create_app
from tests.support.servers import environment, spec

PASSWORD = "a long café password"


@pytest.fixture(autouse=True)
def _quick_hashes(monkeypatch):
    monkeypatch.setattr(passwords, "_argon2", PasswordHash([Argon2Hasher(1, 8, 1)]))
    passwords._decoy.cache_clear()


@pytest.fixture
def home(shared_lab):
    with shared_lab.database.begin() as session:
        session.execute(SignInAttempt.__table__.delete())
    return shared_lab


def browser_at(lab, address="192.0.2.1", app=None):
    return TestClient(app or lab.app, follow_redirects=False, client=(address, 1))


def join(lab, name, role="member"):
    browser = browser_at(lab)
    invitation = lab.call("POST", "/invitations", {"role": role})
    assert browser.post(invitation["url"], data={"name": name, "password": PASSWORD}).status_code == 303
    return browser, browser.get("/api/v1/account").json()["id"]


def sign_in(browser, name, password=PASSWORD, **query):
    return browser.post("/sign-in", data={"name": name, "password": password}, params=query)


def signed_in(browser):
    return browser.get("/api/v1/account").status_code == 200


def test_an_invitation_survives_previews_and_mistakes_and_makes_one_account(home):
    link = home.call("POST", "/invitations", {"role": "viewer"})["url"]
    browser = browser_at(home)
    assert "as a viewer" in browser.get(link).text
    for name, password, message in [
        ("OWNER ", PASSWORD, "already has this name"),
        ("a\0b", PASSWORD, "visible characters"),
        ("guest", "short", "10 to 200"),
    ]:
        refused = browser.post(link, data={"name": name, "password": password})
        assert refused.status_code == 422 and message in refused.text
    browser.post(link, data={"name": "guest", "password": PASSWORD})
    assert browser.get("/api/v1/account").json()["role"] == "viewer"
    assert browser_at(home).post(link, data={"name": "second", "password": PASSWORD}).status_code == 404
    with home.database() as session:
        assert users.named(session, "guest").password_hash.startswith("$argon2id$")


def test_an_invitation_used_by_several_at_once_makes_one_account(home):
    link = home.call("POST", "/invitations", {})["url"]
    with ThreadPoolExecutor(4) as threads, browser_at(home) as browser:
        list(
            threads.map(
                lambda n: browser.post(link, data={"name": f"racer {n}", "password": PASSWORD}), range(4)
            )
        )
    assert sum(person["name"].startswith("racer") for person in home.get("/people")["items"]) == 1


def test_invitations_end_by_expiry_revocation_or_their_makers_demotion(home):
    deputy, deputy_id = join(home, "deputy", "admin")
    expired, revoked, orphaned = (deputy.post("/api/v1/invitations", json={}).json() for _ in range(3))
    with home.database.begin() as session:
        session.execute(update(Token).where(Token.id == expired["id"]).values(expires_at=time.time() - 1))
    home.call("DELETE", f"/invitations/{revoked['id']}")
    visit = browser_at(home).get
    assert [visit(each["url"]).status_code for each in (expired, revoked, orphaned)] == [404, 404, 200]
    home.call("PATCH", f"/people/{deputy_id}", {"role": "member"})
    assert visit(orphaned["url"]).status_code == 404


def test_signing_in_and_out(home):
    join(home, "Zoë")
    browser = browser_at(home)
    wrong, unknown = sign_in(browser, "Zoë", "wrong"), sign_in(browser, "nobody")
    assert wrong.status_code == unknown.status_code == 401
    assert wrong.text.replace("Zoë", "nobody") == unknown.text
    assert sign_in(browser, "owner", "").status_code == 401

    cookies = sign_in(browser, " ZOE\u0308", PASSWORD.replace("é", "e\u0301")).headers.get_list("set-cookie")
    assert all("HttpOnly" in cookie and "SameSite=lax" in cookie for cookie in cookies)
    copied = browser_at(home)
    copied.cookies.update(browser.cookies)
    assert browser.post("/sign-out", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert signed_in(copied)
    browser.post("/sign-out")
    assert not signed_in(browser) and not signed_in(copied)


def test_next_leads_only_to_our_own_pages(home):
    browser, _ = join(home, "traveller")
    assert sign_in(browser, "traveller", next="/runs/1?a=..").headers["location"] == "/runs/1?a=.."
    for wanted in (
        "https://x.test",
        "//x.test",
        "/\\x.test",
        "/\t/x.test",
        "x.test",
        "/%2e%2e/x",
        "/a\r\nB: c",
    ):
        assert sign_in(browser, "traveller", next=wanted).headers["location"] == "/"


def test_the_guessing_limit_holds_across_processes_and_ends(home):
    join(home, "target")
    second_process = create_app(home.settings, home.database)
    guessers = [browser_at(home, "192.0.2.9", app) for app in (home.app, second_process)]
    assert [sign_in(guessers[n % 2], "target", "guess").status_code for n in range(7)] == [401] * 5 + [
        429
    ] * 2
    assert sign_in(guessers[0], "target").status_code == 429
    assert sign_in(browser_at(home), "target").status_code == 303
    with home.database.begin() as session:
        session.execute(update(SignInAttempt).values(at=SignInAttempt.at - passwords.WINDOW_SECONDS))
    assert sign_in(guessers[0], "target").status_code == 303


def test_simultaneous_guesses_do_not_slip_past_the_limit(home):
    with ThreadPoolExecutor(12) as threads, browser_at(home) as browser:
        statuses = list(threads.map(lambda _: sign_in(browser, "owner", "guess").status_code, range(12)))
    assert set(statuses) <= {401, 429} and statuses.count(401) <= passwords.NARROW_LIMIT


def test_nobody_can_lock_a_colleague_out_of_a_browser_they_have_used(home, monkeypatch):
    monkeypatch.setattr(passwords, "WIDE_LIMIT", 6)
    own, _ = join(home, "victim")
    rival, _ = join(home, "rival")
    own.post("/sign-out")
    assert [sign_in(rival, "victim", "guess").status_code for _ in range(6)][-1] == 429
    assert [sign_in(browser_at(home, f"192.0.2.{n}"), "victim", "x").status_code for n in (7, 8)] == [
        401,
        429,
    ]
    assert [sign_in(rival, f"someone {n}").status_code for n in range(2)] == [401, 429]
    assert sign_in(own, "victim").status_code == 303


def test_a_new_password_needs_the_old_and_ends_other_sessions_and_links(home):
    browser, person = join(home, "careful")
    elsewhere = browser_at(home)
    sign_in(elsewhere, "careful")
    link = home.call("POST", f"/people/{person}/sign-in-link")["url"]
    script = home.client(browser.post("/api/v1/account/tokens", json={}).json()["secret"])
    new = {"password": "another long password"}
    for client, path in ((browser, "/api/v1/account/password"), (script, "/account/password")):
        assert client.put(path, json=new).json()["detail"][0]["loc"] == ["body", "current_password"]
    assert browser.put("/api/v1/account/password", json=new | {"current_password": PASSWORD}).is_success
    assert signed_in(browser) and script.get("/account").is_success
    assert not signed_in(elsewhere) and elsewhere.get(link).status_code == 401
    assert [sign_in(elsewhere, "careful", p).status_code for p in (PASSWORD, new["password"])] == [401, 303]


def test_a_sign_in_link_replaces_a_forgotten_password_once(home):
    _, person = join(home, "forgetful")
    astray, stranger = home.call("POST", f"/people/{person}/sign-in-link")["url"], browser_at(home)
    stranger.get(astray)
    link = home.call("POST", f"/people/{person}/sign-in-link")["url"]
    assert not signed_in(stranger) and stranger.get(astray).status_code == 401
    preview, browser = browser_at(home), browser_at(home)
    preview.get(link)
    assert browser.get(link).headers["location"] == "/account"
    answers = [browser.put("/api/v1/account/password", json={"password": "remembered now"}) for _ in range(2)]
    assert [answer.status_code for answer in answers] == [200, 422]
    assert not signed_in(preview)


def test_api_tokens_are_stored_hashed_and_revoked_only_by_their_holder(home):
    scripter = home.person("scripter")
    token = scripter.post("/account/tokens", json={"label": "notebook", "days": 7}).json()
    assert token["expires_at"] and token["secret"] not in scripter.get("/account/tokens").text
    with home.database() as session:
        assert token["secret"] not in session.scalars(select(Token.digest)).all()
    assert home.api.delete(f"/account/tokens/{token['id']}").status_code == 404
    assert (
        home.client(token["secret"]).patch("/account", json={"name": "Scripter"}).json()["name"] == "Scripter"
    )
    assert scripter.delete(f"/account/tokens/{token['id']}").status_code == 204
    assert home.client(token["secret"]).get("/account").status_code == 401


def test_disabling_stops_everything_of_a_person_and_enabling_brings_it_back(home):
    browser, person = join(home, "leaver")
    experiment = f"/experiments/{browser.post('/api/v1/experiments', json=spec()).json()['id']}"
    holders = [
        home.client(browser.post(f"/api/v1{path}", json={}).json()["secret"])
        for path in ("/account/tokens", f"{experiment}/links")
    ]
    home.call("PATCH", f"/people/{person}", {"disabled": True})
    assert [holder.get(experiment).status_code for holder in holders] == [401, 401]
    assert sign_in(browser_at(home), "leaver").status_code == 401
    assert home.get(experiment)["state"] == "paused"
    home.call("PATCH", f"/people/{person}", {"disabled": False})
    assert [holder.get(experiment).status_code for holder in holders] == [200, 200]
    assert not signed_in(browser)


def test_a_quota_applies_until_it_is_set_back_to_the_default(home):
    member = home.person("limited")
    person = f"/people/{member.get('/account').json()['id']}"
    home.call("PATCH", person, {"queued_runs_quota": 1})
    assert home.call("PATCH", person, {"role": None, "storage_quota_gb": 2})["queued_runs_quota"] == 1
    assert member.post("/experiments", json=spec(seeds=[1, 2])).status_code == 409
    home.call("PATCH", person, {"queued_runs_quota": None})
    assert member.post("/experiments", json=spec(seeds=[1, 2])).status_code == 201


def test_the_last_admin_stays_even_when_two_step_down_at_once(lab):
    for change in ({"role": "member"}, {"disabled": True}):
        assert lab.api.patch("/people/1", json=change).status_code == 409
    lab.person("second", Role.ADMIN)
    demotion = users.PersonChanges(role=Role.MEMBER)

    def second_steps_down():
        with lab.database.begin() as session:
            users.change(session, session.get(User, 2), demotion)

    with ThreadPoolExecutor(1) as threads:
        with lab.database.begin() as session:
            users.change(session, session.get(User, 1), demotion)
            later = threads.submit(second_steps_down)
            time.sleep(0.2)
        assert isinstance(later.exception(), Conflict)


def test_the_users_command_lets_a_locked_out_admin_in(home):
    database_url = home.settings.database_url and home.settings.database_url.get_secret_value()

    def run(*arguments, **options):
        env = environment(home.settings.home, database_url)
        return CliRunner().invoke(commands, ["users", *arguments], env=env, **options)

    run("add", "rescuer", "--role", "viewer")
    assert run("role", "Rescuer", "admin").output == "rescuer: admin, enabled.\n"
    browser = browser_at(home)
    browser.get(run("link", "rescuer", "--url", "http://testserver/").output.strip())
    assert browser.get("/people").status_code == 200
    run("password", "rescuer", input=f"{PASSWORD}\n{PASSWORD}\n")
    assert not signed_in(browser) and sign_in(browser, "rescuer").status_code == 303
    run("disable", "rescuer")
    assert ["rescuer", "admin", "disabled"] in [line.split() for line in run("list").output.splitlines()]
    assert isinstance(run("enable", "nobody").exception, NotFound)
