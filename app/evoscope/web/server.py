"""Starting and stopping the web server together with its workers."""

import errno
import gc
import importlib
import os
import re
import signal
import socket
import sys
import threading
import webbrowser
from contextlib import suppress

from evoscope.accounts import tokens, users
from evoscope.base.errors import SetupError, Unavailable
from evoscope.base.logs import announce, configure_logging
from evoscope.base.settings import Settings
from evoscope.base.wording import counted
from evoscope.operations.installation import open_store
from evoscope.storage import facts
from evoscope.storage.database import Database
from evoscope.storage.models import TokenKind
from evoscope.worker.supervisor import supervised_workers


def run_server(settings: Settings, host: str, port: int, workers: int, root_path: str, browser: bool) -> None:
    configure_logging(settings)
    root_path = f"/{root_path.strip('/')}".rstrip("/")
    if not re.fullmatch(r"(/[\w.~-]+)*", root_path, re.ASCII):
        raise SetupError("--root-path must be a plain path such as /lab/gp.")
    listener = _listen(host, port)
    database = open_store(settings)
    shown_host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    shown_host = f"[{shown_host}]" if ":" in shown_host else shown_host
    address = f"http://{shown_host}:{listener.getsockname()[1]}{root_path}"
    link = _owner_link(settings, database, address)
    # uvicorn raises its signal again after shutting down; the workers must still be stopped in order.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with supervised_workers(settings, database, workers):
            # Imported only now, so that the workers start meanwhile.
            import uvicorn

            from evoscope.web.application import create_app

            app = create_app(settings, database, root_path)
            server = uvicorn.Server(
                uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=3)
            )
            app.state.stopping = lambda: server.should_exit
            announce(
                settings, f"Evoscope is at {address}/ with {counted(workers, 'worker')}. Ctrl-C stops it."
            )
            if link:
                announce(settings, f"Sign in: {link}")
            # A request waits for the interpreter lock a dozen times, by default 5 ms each when busy.
            sys.setswitchinterval(0.0005)
            warming = threading.Timer(0.5, _warm_up)
            warming.daemon = True
            warming.start()
            if browser and _has_desktop():
                threading.Thread(target=webbrowser.open, args=[link or f"{address}/"], daemon=True).start()
            server.run([listener])
    except KeyboardInterrupt:
        announce(settings, "Stopped. Unfinished runs go on at the next start.")


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise SetupError(
                f"Port {port} is in use; stop what uses it, or choose another with --port."
            ) from None
        raise SetupError(f"Cannot listen on {host}:{port}: {error.strerror}") from None
    # asyncio only sets this on sockets that it made; without it, small answers wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _owner_link(settings: Settings, database: Database, address: str) -> str | None:
    """An owner who has a password needs no link, and a lab's logs should hold none."""
    with database.begin() as session:
        facts.tell(session, "address", address)
        owner = users.owner(session)
        tokens.preset(session, owner, settings.token.get_secret_value() if settings.token else None)
        if owner.password_hash or owner.disabled:
            return None
        return f"{address}/sign-in?token={tokens.issue(session, owner, TokenKind.SIGN_IN)[1]}"


def _has_desktop() -> bool:
    """Without one, `webbrowser` would start a text browser in this terminal."""
    return (
        os.name == "nt"
        or os.uname().sysname == "Darwin"
        or any(map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    )


def _warm_up() -> None:
    """Load what the first launch and the first comparison would otherwise wait for."""
    from evoscope.base import pool
    from evoscope.experiments.problems import build
    from evoscope.experiments.spec import BuiltinSpec

    # Stopping the server in its first seconds ends this call; a real request would report a real fault.
    with suppress(Unavailable):
        pool.run(build, BuiltinSpec(builtin="poly10"))
    importlib.import_module("scipy.stats")
    # The libraries stay for good; looking through them would stall a request at every full collection.
    gc.freeze()
