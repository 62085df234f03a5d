"""The deployment files, run as processes: no container engine is needed.

Only addresses and folders are replaced, by ones on loopback and in the test's own folder.
"""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import ssl
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest

from tests.conftest import need
from tests.support.postgres import PASSWORD, free_port
from tests.support.servers import spec, wait_for

ROOT = Path(__file__).parents[2]
SUB_PATH = "/lab/gp"
DOCKERFILE = (ROOT / "Dockerfile").read_text()


def compose_config(folder, **variables):
    program = [shutil.which("docker-compose")] if shutil.which("docker-compose") else ["docker", "compose"]
    works = (
        shutil.which(program[0]) and not subprocess.run([*program, "version"], capture_output=True).returncode
    )
    need(works, "Docker Compose is not installed")
    shutil.copy(ROOT / "docker-compose.yml", folder)
    (folder / ".env").write_text("".join(f"{name}='{value}'\n" for name, value in variables.items()))
    env = {name: os.environ[name] for name in ("PATH", "HOME")}
    command = [*program, "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def test_compose_has_no_default_password_and_opens_no_port_to_the_network(tmp_path):
    assert "choose a database password" in compose_config(tmp_path).stderr
    configured = compose_config(tmp_path, POSTGRES_PASSWORD="a@b/c", WORKERS=7, EVOSCOPE_TIME_SLICE=9)
    services = json.loads(configured.stdout)["services"]
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", [])} == {"127.0.0.1"}
    worker = services["worker"]
    assert (
        worker["environment"]["PGPASSWORD"] == services["db"]["environment"]["POSTGRES_PASSWORD"] == "a@b/c"
    )
    assert (worker["deploy"]["replicas"], worker["environment"]["EVOSCOPE_TIME_SLICE"]) == (7, "9")


def replaced(text, replacements):
    for old, new in replacements.items():
        text = text.replace(old, str(new))
    return text


@contextlib.contextmanager
def running(command, log, env=None):
    with log.open("w") as output:
        process = subprocess.Popen(command, env=env, stdout=output, stderr=output, start_new_session=True)
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def await_listener(process, port, log):
    def listens():
        assert process.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_for(listens)


@pytest.fixture(scope="module")
def stack(cluster, tmp_path_factory):
    """Two web services and a worker, started at once on an empty database."""
    folder = tmp_path_factory.mktemp("compose")
    configured = compose_config(folder, POSTGRES_PASSWORD=PASSWORD, ROOT_PATH=SUB_PATH)
    database = cluster.new_database().partition("@")[2]
    places = {"db:5432/evoscope": database, "127.0.0.1:5432/evoscope": database, "0.0.0.0": "127.0.0.1"}
    services = json.loads(replaced(configured.stdout, places))["services"]
    base = {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), str(cluster.binaries)]),
        "EVOSCOPE_HOME": str(folder / "data"),
        "EVOSCOPE_TOWER_SOURCE": os.environ["EVOSCOPE_TOWER_SOURCE"],
        # Where the compiled engine is already cached.
        **{
            name: os.environ[name]
            for name in ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR")
            if name in os.environ
        },
    }

    def healthy(name, port=None):
        service = services[name]
        of_image = json.loads(re.search(r"HEALTHCHECK.*?CMD (\[.*?\])\n", DOCKERFILE, re.S)[1])
        check = service["healthcheck"]["test"][1:] if "healthcheck" in service else of_image
        command = [word.replace(":8000", f":{port}") if port else word for word in check]
        return not subprocess.run(command, env=base | service["environment"], capture_output=True).returncode

    with contextlib.ExitStack() as processes:

        def start(name, port=None):
            command = [str(port) if word == "8000" else word for word in services[name]["command"]]
            log = folder / f"{name}-{port}.log"
            process = processes.enter_context(running(command, log, base | services[name]["environment"]))
            return SimpleNamespace(process=process, port=port, log=log)

        assert healthy("db")
        webs, worker = [start("web", free_port()) for _ in range(2)], start("worker")
        for web in webs:
            await_listener(web.process, web.port, web.log)
            assert healthy("web", web.port)
        link = wait_for(lambda: re.search(r'Sign in: ([^"]+)', webs[0].log.read_text()))[1]
        with httpx2.Client(trust_env=False, timeout=180) as browser:
            browser.get(link)
            made = browser.post(f"{link.partition('/sign-in')[0]}/api/v1/account/tokens", json={})
        bearer = {"Authorization": f"Bearer {made.json()['secret']}"}
        yield SimpleNamespace(webs=webs, worker=worker, healthy=healthy, bearer=bearer)


@pytest.fixture
def proxy(stack, tmp_path):
    """The address of the shipped nginx configuration, and a way to open browsers that trust it."""
    nginx = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    need(nginx and shutil.which("openssl"), "nginx or openssl is not installed")
    certify = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
        " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
    )
    subprocess.run(certify.split(), cwd=tmp_path, check=True, capture_output=True)
    port = free_port()
    places = {
        ":8000": f":{stack.webs[1].port}",
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/ssl/evoscope": tmp_path,
        "/var/log/nginx": tmp_path,
    }
    site = replaced((ROOT / "deploy/nginx.conf").read_text(), places)
    folders = "".join(
        f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ {folders}\n{site} }}"
    )
    log, trust = tmp_path / "nginx.log", ssl.create_default_context(cafile=tmp_path / "certificate.pem")
    address = f"https://127.0.0.1:{port}{SUB_PATH}"
    with running([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"], log) as process:
        await_listener(process, port, log)
        yield (
            address,
            lambda **more: httpx2.Client(
                base_url=address, verify=trust, trust_env=False, timeout=180, **more
            ),
        )


@pytest.mark.thorough
def test_everything_works_through_the_https_proxy_at_a_sub_path(stack, proxy, tmp_path):
    address, client = proxy
    with client(headers=stack.bearer) as admin:
        invitation = admin.post("/api/v1/invitations", json={}).json()
    assert invitation["url"].startswith(f"{address}/join?")
    account = {"name": "member", "password": "a long password"}
    origin = {"Origin": address.removesuffix(SUB_PATH), "Accept": "text/html"}
    with client(headers=origin, follow_redirects=True) as browser:
        assert browser.post(invitation["url"], data=account).url == f"{address}/"
        assert {(cookie.secure, cookie.path) for cookie in browser.cookies.jar} == {(True, f"{SUB_PATH}/")}
        browser.post("/sign-out")
        assert browser.post(browser.get("/server").url, data=account).url == f"{address}/server"
        assert browser.get(address).url == browser.get(f"{address}/").url
        assert browser.get("/server/").url == f"{address}/server"

        for asset in re.findall(r'(?:src|href)="([^"#]+)"', browser.get("/docs").text):
            assert asset.startswith(SUB_PATH) and browser.get(asset.removeprefix(SUB_PATH)).is_success
        assert browser.get("/openapi.json").json()["servers"] == [{"url": SUB_PATH}]
        table = b"a,y\n" + b"".join(b"%d,%d\n" % (n, 2 * n) for n in range(200_000, 300_000))
        assert browser.post("/api/v1/datasets", files={"file": ("t.csv", table)}).json()["rows"] == 100_000

        experiment = browser.post("/api/v1/experiments", json=spec(generations=100_000)).json()["id"]
        with browser.stream("GET", f"/api/v1/experiments/{experiment}/events") as events:
            assert "event: series" in events.iter_lines()
        assert browser.post("/api/v1/runs/1/cancel").json()["state"] == "cancelled"
        link = browser.post(f"/api/v1/experiments/{experiment}/links", json={}).json()
    with client(follow_redirects=True) as guest:
        assert guest.get(link["url"]).url == f"{address}/runs/1"
        download = guest.get("/api/v1/runs/1/figures/quality?format=csv")
        assert (
            download.headers["content-disposition"].startswith("attachment")
            and "Best quality" in download.text
        )
    logs = (tmp_path / "evoscope.log").read_text() + stack.webs[1].log.read_text()
    assert "/join" in logs and invitation["secret"] not in logs and link["secret"] not in logs


@pytest.mark.thorough
def test_the_services_share_one_store_log_json_and_stop_cleanly(stack):
    first, second = (f"http://127.0.0.1:{web.port}{SUB_PATH}/api/v1" for web in stack.webs)
    with httpx2.Client(headers=stack.bearer, trust_env=False, timeout=180) as api:
        experiment = api.post(f"{first}/experiments", json=spec()).json()["id"]
        wait_for(lambda: api.get(f"{second}/experiments/{experiment}").json()["state"] == "finished")
        assert [person["role"] for person in api.get(f"{second}/people").json()["items"]].count("admin") == 1
    assert stack.healthy("worker")
    for service in (stack.worker, stack.webs[0]):
        service.process.terminate()
        assert service.process.wait(60) == 0
        assert {json.loads(line)["level"] for line in service.log.read_text().splitlines()} == {"info"}
    assert not stack.healthy("worker") and not stack.healthy("web", stack.webs[0].port)
