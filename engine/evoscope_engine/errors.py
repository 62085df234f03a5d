"""The one kind of exception whose message is written for users."""


class InputError(ValueError):
    """A refusal of something that a user supplied. `field` names the setting at fault, if there is one."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field
