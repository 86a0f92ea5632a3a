"""Comparisons of a version macro with a number, as a directive spells them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from compatgen.check.sources import Block
from compatgen.check.worlds import Worlds
from compatgen.dataset import masks

_NUMBER, _SIGN = r"\d[\w.']*", r"<=|>=|<(?!<)|>(?!>)"
_ALONE = r"(?:^|(?<=[(&|!]))\s*%s\s*(?=$|[)&|])"
_FORWARDS = re.compile(
    _ALONE % rf"\(?(?P<macro>[A-Z_]+)\)?\s*(?P<sign>{_SIGN})\s*(?P<number>{_NUMBER})"
)
_BACKWARDS = re.compile(_ALONE % rf"(?P<number>{_NUMBER})\s*(?P<sign>{_SIGN})\s*(?P<macro>[A-Z_]+)")


class Threshold(NamedTuple):
    """`macro >= number` or its kin. If `inclusive`, the number belongs to the later side."""

    block: Block
    macro: str
    inclusive: bool
    start: int  # of the number, within the directive's expression
    stop: int

    def rewritten(self, number: int) -> str:
        """The directive with another number."""
        text = self.block.expression
        return " ".join(
            f"#{self.block.directive} {text[: self.start]}{number}{text[self.stop :]}".split()
        )


def written_in(block: Block, worlds: Worlds) -> Iterator[Threshold]:
    """The thresholds that a directive spells out itself."""
    for pattern, inclusive in ((_FORWARDS, (">=", "<")), (_BACKWARDS, ("<=", ">"))):
        for found in pattern.finditer(block.expression):
            library = worlds.symbols.get(found["macro"])
            if library and found["macro"] in library.spec.version_macros:
                yield Threshold(
                    block, found["macro"], found["sign"] in inclusive, *found.span("number")
                )


def number_for(threshold: Threshold, worlds: Worlds, before: int, after: int) -> int | None:
    """The number that puts one set of worlds before the threshold and the other after it."""
    values = worlds.values(threshold.macro)
    low, high = (
        [value or 0 for value, mask in values.items() if mask & side] for side in (before, after)
    )
    if not (low and high) or max(low) >= min(high):
        return None
    return min(high) if threshold.inclusive else max(low)


def edges(versions: int, everything: int) -> list[int]:
    """The positions at which a set of versions begins or ends."""
    return [end for run in masks.runs(versions) for end in run if 0 < end <= masks.last(everything)]
