"""Conditions: for each setting of some on/off switches, the worlds in which they hold.

A condition is a decision diagram. A leaf is a mask of worlds; a branch tests one switch. Equal
conditions are one object, so a switch means the same wherever it is tested.
"""

import operator
from collections.abc import Callable
from typing import NamedTuple

MAX_BRANCHES = 50_000


class TooComplexError(Exception):
    """A source passes one of the stated limits."""


class Switch(NamedTuple):
    """Something that the build decides. An unsure one may depend on the version in unknown ways."""

    name: str
    unsure: bool = False


class Branch:
    """A test of one switch. Switches that were met later lie nearer the top."""

    __slots__ = ("level", "off", "on", "switch")

    def __init__(self, level: int, switch: Switch, off: "Condition", on: "Condition") -> None:
        self.level, self.switch, self.off, self.on = level, switch, off, on


Condition = Branch | int


class Logic:
    """Makes and combines conditions."""

    def __init__(self, everything: int) -> None:
        self.true = everything
        self._levels: dict[Switch, int] = {}
        self._branches: dict[tuple[int, Condition, Condition], Branch] = {}
        self._results: dict[tuple[object, ...], Condition] = {}
        self._limit = MAX_BRANCHES

    def switch(self, switch: Switch) -> Condition:
        """Holds where the switch is on."""
        level = self._levels.setdefault(switch, len(self._levels))
        return self._branch(level, switch, 0, self.true)

    def both(self, a: Condition, b: Condition) -> Condition:
        """And."""
        if a == 0 or b == self.true or a is b:
            return a
        return b if b == 0 or a == self.true else self._apply(operator.and_, self.both, a, b)

    def either(self, a: Condition, b: Condition) -> Condition:
        """Or."""
        if a == self.true or b == 0 or a is b:
            return a
        return b if b == self.true or a == 0 else self._apply(operator.or_, self.either, a, b)

    def without(self, a: Condition, b: Condition) -> Condition:
        """And not."""
        if a == 0 or b == 0:
            return a
        return 0 if b == self.true or a is b else self._apply(_and_not, self.without, a, b)

    def possible(self, condition: Condition) -> int:
        """The worlds in which it holds for some setting of the switches."""
        return self._mask(self._fold(condition, self._any))

    def certain(self, condition: Condition) -> int:
        """The worlds in which some setting makes it hold, whatever the unsure switches are."""
        return self.possible(self._fold(condition, self._all_unsure))

    def always(self, condition: Condition) -> int:
        """The worlds in which it holds for every setting."""
        return self.true & ~self.possible(self.without(self.true, condition))

    def assuming(self, condition: Condition, is_on: Callable[[Switch], bool]) -> Condition:
        """The condition with some switches turned on."""
        if isinstance(condition, int):
            return condition
        key = is_on, condition
        if key not in self._results:
            on = self.assuming(condition.on, is_on)
            if not is_on(condition.switch):
                on = self._branch(
                    condition.level, condition.switch, self.assuming(condition.off, is_on), on
                )
            self._results[key] = on
        return self._results[key]

    def sure_part(self, condition: Condition) -> Condition:
        """The condition with each sure switch turned whichever way makes it hold."""
        return self._fold(condition, self._any_sure)

    def _any(self, branch: Branch, off: Condition, on: Condition) -> Condition:
        return self.either(off, on)

    def _all_unsure(self, branch: Branch, off: Condition, on: Condition) -> Condition:
        return (
            self.both(off, on)
            if branch.switch.unsure
            else self._branch(branch.level, branch.switch, off, on)
        )

    def _any_sure(self, branch: Branch, off: Condition, on: Condition) -> Condition:
        return (
            self._branch(branch.level, branch.switch, off, on)
            if branch.switch.unsure
            else self.either(off, on)
        )

    def _fold(
        self, condition: Condition, join: Callable[[Branch, Condition, Condition], Condition]
    ) -> Condition:
        if isinstance(condition, int):
            return condition
        key = join, condition
        if key not in self._results:
            self._results[key] = join(
                condition, self._fold(condition.off, join), self._fold(condition.on, join)
            )
        return self._results[key]

    def _apply(
        self,
        leaves: Callable[[int, int], int],
        whole: Callable[[Condition, Condition], Condition],
        a: Condition,
        b: Condition,
    ) -> Condition:
        if isinstance(a, int) and isinstance(b, int):
            return leaves(a, b)
        key = leaves, a, b
        if key not in self._results:
            top = max((c for c in (a, b) if isinstance(c, Branch)), key=lambda c: c.level)
            (a_off, a_on), (b_off, b_on) = (
                (c.off, c.on) if isinstance(c, Branch) and c.level == top.level else (c, c)
                for c in (a, b)
            )
            self._results[key] = self._branch(
                top.level, top.switch, whole(a_off, b_off), whole(a_on, b_on)
            )
        return self._results[key]

    def _branch(self, level: int, switch: Switch, off: Condition, on: Condition) -> Condition:
        if off == on:
            return off
        if (level, off, on) not in self._branches:
            if len(self._branches) >= self._limit:
                raise TooComplexError("its conditions have too many combinations")
            self._branches[level, off, on] = Branch(level, switch, off, on)
        return self._branches[level, off, on]

    def renew_budget(self) -> None:
        """Allow the next file its own share of branches."""
        self._limit = len(self._branches) + MAX_BRANCHES

    @staticmethod
    def _mask(condition: Condition) -> int:
        assert isinstance(condition, int)
        return condition


def _and_not(a: int, b: int) -> int:
    return a & ~b
