"""Secrets: sessions, API tokens and links. Only their digests are stored."""

import hashlib
import secrets
import time
from typing import Any

from sqlalchemy import ColumnElement, delete, or_, select
from sqlalchemy.orm import Session

from evoscope.storage.database import insert
from evoscope.storage.models import Token, TokenKind, User

DAY = 86_400
LIFETIMES = {
    TokenKind.SESSION: 30 * DAY,
    TokenKind.SIGN_IN: DAY,
    TokenKind.INVITATION: 7 * DAY,
    TokenKind.BROWSER: 365 * DAY,
}
PRESET_LABEL = "EVOSCOPE_TOKEN"
# The label of a session that began with a sign-in link.
BY_LINK = "by link"


def _digest(secret: str) -> str:
    # Secrets are long and random, so a fast hash is enough.
    return hashlib.sha256(secret.encode()).hexdigest()


def unexpired() -> ColumnElement[bool]:
    return or_(Token.expires_at.is_(None), Token.expires_at > time.time())


def issue(
    session: Session, user: User, kind: TokenKind, days: int | None = None, **details: Any
) -> tuple[Token, str]:
    """Return a new token and its secret, which cannot be read again."""
    now = time.time()
    session.execute(delete(Token).where(Token.expires_at < now))
    secret = secrets.token_urlsafe(32)
    lifetime = days * DAY if days else LIFETIMES.get(kind)
    expires_at = now + lifetime if lifetime else None
    token = Token(kind=kind, digest=_digest(secret), user=user, expires_at=expires_at, **details)
    session.add(token)
    session.flush()
    return token, secret


def find(session: Session, secret: str | None, *kinds: TokenKind) -> Token | None:
    """The valid token with this secret, if it is of one of the kinds."""
    if not secret:
        return None
    token = session.scalar(
        select(Token).where(Token.digest == _digest(secret), Token.kind.in_(kinds), unexpired())
    )
    return None if token is None or token.user.disabled else token


def withdraw(session: Session, user: User, *kinds: TokenKind) -> None:
    session.execute(delete(Token).where(Token.user_id == user.id, Token.kind.in_(kinds)))


def preset(session: Session, owner: User, secret: str | None) -> None:
    """Make the configured secret an API token of the owner, in place of the one configured before."""
    digest = _digest(secret or "")
    session.execute(
        delete(Token).where(Token.user_id == owner.id, Token.label == PRESET_LABEL, Token.digest != digest)
    )
    if secret:
        values = {"kind": TokenKind.API, "digest": digest, "user_id": owner.id, "label": PRESET_LABEL}
        session.execute(insert(session, Token).values(values).on_conflict_do_nothing())
