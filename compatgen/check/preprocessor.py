"""Under which condition each part of each source is compiled. All is worked out on demand."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, NamedTuple, TypeVar

from compatgen.check import expressions, switches
from compatgen.check.dependence import Dependence
from compatgen.check.evaluation import Evaluator
from compatgen.check.expansion import Expander
from compatgen.check.expressions import MalformedError, Node
from compatgen.check.logic import Condition, Logic, Switch
from compatgen.check.project import Project
from compatgen.check.scopes import Place
from compatgen.check.sources import Block, Macro, Source
from compatgen.check.vendor_headers import VendorHeaders
from compatgen.check.worlds import Worlds

F = TypeVar("F", bound=Callable[..., Any])


def remembered(in_a_cycle: Callable[[Any], object]) -> Callable[[F], F]:
    """Keep a method's results. A call that comes back to itself gets `in_a_cycle(self)`."""

    def decorate(method: F) -> F:
        @wraps(method)
        def lookup(self: Any, *arguments: Any) -> Any:
            results = vars(self).setdefault(f"_results_of_{method.__name__}", {})
            if arguments not in results:
                results[arguments] = in_a_cycle(self)
                try:
                    results[arguments] = method(self, *arguments)
                except BaseException:
                    del results[arguments]
                    raise
            return results[arguments]

        return lookup  # type: ignore[return-value]

    return decorate


class Test(NamedTuple):
    """One directive's own expression, without the blocks around or before it."""

    holds: Condition
    trees: list[Node]  # after expansion
    versions: set[str]
    names_other_backend: bool = False


class Preprocessor:
    """`pins` holds -D and -U: a macro's body, or None."""

    def __init__(self, project: Project, worlds: Worlds, pins: Mapping[str, str | None]) -> None:
        self.project, self.worlds, self.pins = project, worlds, pins
        self.logic = Logic(worlds.everything)
        self.dependence = Dependence(project, worlds)
        self.vendor = VendorHeaders(project, worlds)

    def at(self, source: Source, offset: int) -> Condition:
        """The condition of a place, within its own file."""
        block = source.block_at(offset)
        return self.taken(source, block) if block else self.logic.true

    def live(self, source: Source, offset: int) -> Condition:
        """The condition of a place, given how its file is included and what `#error` rules out."""
        here = self.logic.both(self.at(source, offset), self.reach(source))
        return here and self.logic.without(here, self.refused(source))

    @remembered(lambda self: self.logic.true)
    def taken(self, source: Source, block: Block) -> Condition:
        """Where a block is the one that its `#if` chain takes."""
        open_ = self.taken(source, block.parent) if block.parent else self.logic.true
        for earlier in block.chain[: block.chain.index(block)]:
            open_ = open_ and self.logic.without(open_, self.test(source, earlier).holds)
        return open_ and self.logic.both(open_, self.test(source, block).holds)

    @remembered(lambda self: Test(self._unsure("a cycle of macros"), [], set()))
    def test(self, source: Source, block: Block, as_meant: bool = False) -> Test:
        """Evaluate a directive. With `as_meant`, a version macro counts even without its header."""
        logic, text = self.logic, block.expression
        if block.directive == "else" or self._only_gives_a_default(source, block):
            return Test(logic.true, [], set())
        if block.directive.endswith("def"):
            text = "!" * block.directive.endswith("ndef") + "defined " + "".join(text.split()[:1])
        place = Place(self, source, block.start, as_meant)
        holds: Condition = 0
        trees = []
        try:
            for condition, tokens in Expander(logic, place.cases).expand(text):
                trees.append(expressions.parse(tokens))
                holds = logic.either(
                    holds, logic.both(condition, Evaluator(logic, place).truth(trees[-1]))
                )
        except MalformedError:
            holds = self._unsure(text.strip())
        return Test(holds, trees, place.versions, place.names_other_backend)

    @remembered(lambda self: self.logic.true)
    def reach(self, source: Source, past_errors: bool = True) -> Condition:
        """Where a file is compiled at all. A header is, wherever the project includes it.

        Macros are looked up without `past_errors`, since an `#error` may depend on them.
        """
        includers = [(i, s) for i, s in self.project.includers[source] if s is not source]
        if not includers:
            return self.logic.true
        logic = self.logic
        found: Condition = 0
        for include, includer in includers:
            if past_errors:
                here = self.live(includer, include.start)
            else:
                here = logic.both(self.at(includer, include.start), self.reach(includer, False))
            found = logic.either(found, logic.sure_part(here))
            if found == logic.true:
                break
        return found

    @remembered(lambda self: 0)
    def refused(self, source: Source) -> Condition:
        """Where an `#error` stops the file: its own, or a version floor in what it includes."""
        logic = self.logic
        found = self.floor(source)
        for offset in source.errors:
            found = logic.either(found, self.at(source, offset))
        return found

    @remembered(lambda self: 0)
    def floor(self, source: Source) -> Condition:
        """Where a CUDA build of the file meets an `#error` that depends on the version."""
        logic = self.logic
        found: Condition = 0
        for offset in source.errors:
            if self.dependence.blocks_around(source, offset):
                found = logic.either(found, self.at(source, offset))
        for include, header in self.project.includes[source]:
            if inner := self.floor(header):
                found = logic.either(found, logic.both(inner, self.at(source, include.start)))
        return logic.assuming(found, switches.enables_cuda)

    @remembered(lambda self: False)
    def is_whole(self, source: Source) -> bool:
        """Whether a file is a translation unit with its own CUDA includes, and not a fragment."""
        return (
            source.is_unit
            and not self.project.includers[source]
            and bool(self.project.outside_names(source))
        )

    def is_unconditional(self, macro: Macro) -> bool:
        """Whether nothing but an include guard stands around a definition."""
        block = macro.source.block_at(macro.start)
        return not block or all(
            self._only_gives_a_default(macro.source, b) for b in block.outwards()
        )

    def _only_gives_a_default(self, source: Source, block: Block) -> bool:
        """An include guard, or `#ifndef X` around a definition of X that is no on/off default."""
        words = expressions.TOKEN.findall(block.expression)
        plain = [word for word in words if word not in "()"]
        if not (block.directive == "ifndef" and plain) and (
            block.directive,
            plain[:2],
            len(plain),
        ) != ("if", ["!", "defined"], 3):
            return False
        name = plain[-1]
        by_file = self.project.macros.get(name, {})
        own = by_file.get(source, [])
        if (
            not own
            or not block.start < own[0].start < block.stop
            or name in self.pins
            or name in self.worlds.symbols
        ):
            return False
        is_short = source.code[own[0].stop : block.stop].isspace()
        if is_short and (own[0].body or "").strip() in ("0", "1"):
            return False
        return len(by_file) == 1 or not is_short

    def _unsure(self, name: str) -> Condition:
        return self.logic.switch(Switch(name, True))
