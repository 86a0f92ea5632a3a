"""Choose what to generate, then render it."""

from compatgen.emit.output import Generated, generate

__all__ = ["Generated", "generate"]
