"""Refusals whose message is meant for the user. Bad input is the engine's `InputError`."""


class Refusal(Exception):
    status = 400


class NotSignedIn(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class TooMany(Refusal):
    status = 429


class Unavailable(Refusal):
    status = 503


class SetupError(Exception):
    """The installation cannot start; the message is one line saying why."""
