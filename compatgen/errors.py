"""The error that callers can act on."""


class CompatgenError(Exception):
    """Bad input or a broken environment. The message is one line: the cause, then the remedy."""
