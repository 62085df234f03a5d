"""`evoscope users`: managing accounts with access to the database in place of a password."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

app = typer.Typer(no_args_is_help=True, help="Manage accounts, also when no admin can sign in.")
RoleName = Literal["admin", "member", "viewer"]


@contextmanager
def _store() -> Iterator["Session"]:
    from evoscope.base.settings import load_settings
    from evoscope.operations.installation import open_store

    with open_store(load_settings()).begin() as session:
        yield session


def _change(name: str, **changes: object) -> None:
    from evoscope.accounts import users

    with _store() as session:
        user = users.named(session, name)
        users.change(session, user, users.PersonChanges.model_validate(changes))
    typer.echo(f"{user.name}: {user.role}, {'disabled' if user.disabled else 'enabled'}.")


@app.command("list")
def list_accounts() -> None:
    """Show every account."""
    from evoscope.accounts import users

    with _store() as session:
        for user in users.everyone(session):
            note = "disabled" if user.disabled else "" if user.password_hash else "no password"
            typer.echo(f"{user.name:<24} {user.role:<7} {note}".rstrip())


@app.command()
def add(name: str, role: RoleName = "member") -> None:
    """Make an account. `link` or `password` then lets its holder in."""
    from evoscope.accounts import users
    from evoscope.storage.models import Role

    with _store() as session:
        user = users.add(session, name, Role(role))
    typer.echo(f"Added {user.name} as {user.role}.")


@app.command()
def link(
    name: Annotated[str | None, typer.Argument(help="[default: the first account]")] = None,
    url: Annotated[
        str | None,
        typer.Option(
            envvar="EVOSCOPE_URL",
            help="The server's address, with any sub-path. [default: where it last started]",
        ),
    ] = None,
) -> None:
    """Print a link that signs someone in and lets them choose a new password."""
    from evoscope.accounts import users
    from evoscope.storage import facts

    with _store() as session:
        user = users.owner(session) if name is None else users.named(session, name)
        _, secret = users.sign_in_link(session, user)
        url = url or facts.find(session, "address") or "http://127.0.0.1:8000"
    typer.echo(f"{url.rstrip('/')}/sign-in?token={secret}")


@app.command()
def password(name: str) -> None:
    """Ask for a new password and set it, signing the person out everywhere."""
    from evoscope.accounts import passwords, users

    with _store() as session:
        users.named(session, name)
    chosen = typer.prompt("New password", hide_input=True, confirmation_prompt=True)
    with _store() as session:
        passwords.replace(session, users.named(session, name), chosen)
    typer.echo("The password is set.")


@app.command()
def role(name: str, role: RoleName) -> None:
    """Change someone's role."""
    _change(name, role=role)


@app.command()
def disable(name: str) -> None:
    """Sign someone out, pause their runs, and suspend their tokens and links."""
    _change(name, disabled=True)


@app.command()
def enable(name: str) -> None:
    """Let a disabled account in again."""
    _change(name, disabled=False)
