import time

from sqlalchemy import update

from evoscope.storage.models import Role, Token
from tests.support.servers import spec


def test_sharing_with_the_lab_reaches_accounts_only_and_can_be_undone(shared_lab):
    experiment, [run] = shared_lab.launch(spec())
    other, _ = shared_lab.launch(spec())
    viewer = shared_lab.person("viewer", Role.VIEWER)
    outsider = shared_lab.client(shared_lab.call("POST", f"/experiments/{other}/links", {})["secret"])
    for shared, status in ((True, 200), (False, 404)):
        shared_lab.call("PATCH", f"/experiments/{experiment}", {"shared": shared})
        assert viewer.get(f"/runs/{run}").status_code == status
        assert outsider.get(f"/runs/{run}").status_code == 404


def test_a_browser_keeps_several_links_and_loses_each_when_it_ends(shared_lab):
    experiments = [shared_lab.launch(spec())[0] for _ in range(4)]
    links = [shared_lab.call("POST", f"/experiments/{each}/links", {"days": 7}) for each in experiments]
    browser = shared_lab.client(prefix="")
    for link in links:
        assert link["secret"] not in str(browser.get(link["url"]).url)

    def listed():
        return sorted(item["id"] for item in browser.get("/api/v1/experiments").json()["items"])

    assert listed() == experiments
    shared_lab.call("DELETE", f"/experiments/{experiments[0]}/links/{links[0]['id']}")
    shared_lab.call("DELETE", f"/experiments/{experiments[1]}")
    with shared_lab.database.begin() as session:
        session.execute(update(Token).where(Token.id == links[2]["id"]).values(expires_at=time.time() - 1))
    assert listed() == experiments[3:]
    assert "revoked" in browser.get(links[0]["url"]).text


def test_a_link_is_revoked_only_through_its_own_work_and_signs_nobody_in(shared_lab):
    dataset = shared_lab.upload(b"a,y\n1,2\n2,4\n3,6\n")["id"]
    link = shared_lab.call("POST", f"/datasets/{dataset}/links", {})
    member = shared_lab.person("member")
    own = member.post("/experiments", json=spec()).json()["id"]
    assert member.delete(f"/experiments/{own}/links/{link['id']}").status_code == 404
    assert shared_lab.client(link["secret"]).get(f"/datasets/{dataset}").is_success
    browser = shared_lab.client(prefix="")
    assert [
        browser.get(page, params={"token": link["secret"]}).status_code for page in ("/sign-in", "/join")
    ] == [401, 404]
