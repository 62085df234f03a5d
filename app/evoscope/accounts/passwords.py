"""Passwords, and the limit on guessing them."""

import hashlib
import logging
import secrets
import threading
import time
import unicodedata
from collections.abc import Mapping
from functools import cache

from pwdlib import PasswordHash
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from evoscope.accounts import tokens, users
from evoscope.base.errors import TooMany
from evoscope.base.wording import duration
from evoscope.storage.models import SignInAttempt, Token, TokenKind, User
from evoscope_engine.errors import InputError

log = logging.getLogger(__name__)

MIN_LENGTH, MAX_LENGTH = 10, 200
WINDOW_SECONDS = 300
# Wrong guesses in a window: by one person at one account, and by many or at many.
NARROW_LIMIT, WIDE_LIMIT = 5, 50

_argon2 = PasswordHash.recommended()
# Each hash takes 64 MB.
_hashing = threading.BoundedSemaphore(2)


def _normal(password: str) -> str:
    """Keyboards differ in how they spell an accented letter."""
    return unicodedata.normalize("NFKC", password)


def hashed(password: str) -> str:
    if not MIN_LENGTH <= len(password) <= MAX_LENGTH:
        raise InputError(f"A password has {MIN_LENGTH} to {MAX_LENGTH} characters.", "password")
    with _hashing:
        return _argon2.hash(_normal(password))


@cache
def _decoy() -> str:
    """Checked in place of a missing hash, so that the time taken does not tell which names exist."""
    return hashed(secrets.token_urlsafe())


def replace(session: Session, user: User, password: str) -> None:
    """Whoever got in with the old password or a link is signed out."""
    user.password_hash = hashed(password)
    tokens.withdraw(session, user, TokenKind.SESSION, TokenKind.SIGN_IN, TokenKind.BROWSER)
    log.info("password set", extra={"account": user.id})


def _forget(session: Session, attempts: list[SignInAttempt]) -> None:
    session.execute(delete(SignInAttempt).where(SignInAttempt.id.in_([each.id for each in attempts])))
    session.commit()


def _count_attempt(session: Session, limits: Mapping[str, int]) -> list[SignInAttempt]:
    """Committed before it is judged, so that simultaneous guesses in any process see each other."""
    now = time.time()
    session.execute(delete(SignInAttempt).where(SignInAttempt.at < now - WINDOW_SECONDS))
    # Hashed, as people sometimes type their password into the name field.
    attempts = [SignInAttempt(key=hashlib.sha256(key.encode()).hexdigest(), at=now) for key in limits]
    session.add_all(attempts)
    session.commit()
    for attempt, limit in zip(attempts, limits.values(), strict=True):
        times = session.scalars(select(SignInAttempt.at).where(SignInAttempt.key == attempt.key)).all()
        if len(times) > limit:
            # A refused attempt does not count, or the wait would never end.
            _forget(session, attempts)
            raise TooMany(
                f"Too many wrong passwords. Try again in {duration(min(times) + WINDOW_SECONDS - now)},"
                " or ask an admin for a sign-in link."
            )
    return attempts


def _matches(session: Session, user: User | None, password: str, limits: Mapping[str, int]) -> bool:
    attempts = _count_attempt(session, limits)
    stored = (user and user.password_hash) or _decoy()
    with _hashing:
        right = _argon2.verify(_normal(password), stored)
    if right:
        _forget(session, attempts)
    else:
        log.warning("wrong password", extra={"account": user and user.id})
    return right


def authenticate(
    session: Session, name: str, password: str, address: str, browser: Token | None
) -> User | None:
    """A browser that this person has used before has an allowance of its own, which nobody else can spend."""
    user = users.find(session, name)
    if user and browser and browser.user_id == user.id:
        limits = {f"browser {browser.id}": NARROW_LIMIT}
    else:
        account = users.folded(name)
        limits = {
            f"pair {address} {account}": NARROW_LIMIT,
            f"name {account}": WIDE_LIMIT,
            f"address {address}": WIDE_LIMIT,
        }
    return user if _matches(session, user, password, limits) and user and not user.disabled else None


def confirm(session: Session, user: User, password: str) -> None:
    if not _matches(session, user, password, {f"account {user.id}": NARROW_LIMIT}):
        raise InputError("This is not your current password.", "current_password")
