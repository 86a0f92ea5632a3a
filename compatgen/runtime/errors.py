"""What the bindings raise."""


class LoadError(OSError):
    """A library cannot be found, or cannot be loaded so that it works."""


class NotFoundError(LoadError):
    """No file was named, and the machine has no copy of the library."""


class MissingNameError(AttributeError):
    """This version does not have the name. The message says which versions do."""


class UnknownNameError(MissingNameError):
    """The data cannot tell what the name means in this version."""


class StatusError(RuntimeError):
    """A call returned a status other than success."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message, status)
        self.status = status

    def __str__(self) -> str:
        return str(self.args[0])
