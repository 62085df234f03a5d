"""The exceptions whose messages are written for users, and the one that cuts long work short."""


class InputError(ValueError):
    """A refusal of something that a user supplied. `field` names the setting at fault, if there is one."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class PluginError(RuntimeError):
    """A plug-in raised, or returned what it must not. The message names it and holds the traceback."""


class Interrupted(BaseException):
    """The caller wants control back. A plug-in's `except Exception` does not catch it."""
