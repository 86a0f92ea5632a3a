"""Errors in how a vendor's name is used: missing, not exported, or called with the wrong count."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from compatgen.check import syntax, thresholds
from compatgen.check.logic import Condition, Switch
from compatgen.check.reporter import Reporter
from compatgen.check.thresholds import Threshold
from compatgen.check.uses import Mention, Uses
from compatgen.dataset import guards, labels, masks
from compatgen.dataset.symbol import Symbol

_TEMPLATE_ARGUMENTS = re.compile(r"(?<=\w)\s*<[^<>()]*>")


class Cure(NamedTuple):
    """A number that might cure a finding; only checking again with it proves that."""

    finding: tuple[object, ...]
    threshold: Threshold
    number: int


class NameRules:
    """Checks one mention at a time. `cures` gathers what `--fix` may try."""

    def __init__(self, uses: Uses, reporter: Reporter) -> None:
        self._uses, self._reporter = uses, reporter
        self._preprocessor, self._logic = uses.preprocessor, uses.logic
        self._worlds = uses.preprocessor.worlds
        self.cures: list[Cure] = []

    def check(self, mention: Mention) -> None:
        """Report what is wrong with a mention, if it is a use."""
        symbol, worlds = mention.symbol, self._worlds
        library = symbol.library
        absent, unknown = (worlds.of(library, mask) for mask in (symbol.absent, symbol.unknown))
        hidden = (
            worlds.of(library, symbol.track("unexported").set) if symbol.ever("unexported") else 0
        )
        miscounted = dict(self._miscounted(mention))
        if not (absent | unknown | hidden or miscounted):
            return
        if not self._preprocessor.at(mention.source, mention.start) or mention.role.kind != "use":
            return
        live = self._uses.live(mention.source, mention.start)
        live = live and self._logic.without(live, self._uses.supplied(mention))
        if live and (call := syntax.call_at(mention.source, mention.stop)):
            live = self._unless_forwarded(live, call)
        if failing := self._failing(mention, live, absent):
            self._missing(mention, failing)
        elif self._logic.certain(live) & absent:
            self._deprecated(mention, self._logic.certain(live))
        if doubtful := self._logic.possible(live) & unknown & worlds.in_range:
            self._reporter.doubt(*mention[:2], symbol.name, doubtful, "the data cannot tell")
        if failing := self._failing(mention, live, hidden):
            where = self._reporter.where(library, failing)
            message = f"{symbol.name} is declared but not exported in {where}"
            self._error(
                mention, "not-exported", failing, message, ["linking fails; call another function"]
            )
        for (given, taken), wrong in miscounted.items():
            if failing := self._failing(mention, live, wrong):
                where = self._reporter.where(library, failing)
                message = f"{symbol.name} takes {taken} arguments in {where}, not {given}"
                self._error(
                    mention,
                    "argument-count",
                    failing,
                    message,
                    [f"see `compatgen query {symbol.name}`"],
                )

    def _unless_forwarded(self, live: Condition, call: syntax.Call) -> Condition:
        """A template that forwards a pack looks the name up only if something instantiates it."""
        if not any(argument.endswith("...") for argument in call.arguments):
            return live
        return self._logic.both(live, self._logic.switch(Switch("an instantiation", True)))

    def _failing(self, mention: Mention, live: Condition, bad: int) -> int:
        """The worlds in the range that certainly reach a fault. Those that only may are counted."""
        bad &= self._worlds.in_range
        certain = self._logic.certain(live) & bad
        if doubtful := self._logic.possible(live) & bad & ~certain:
            why = "whether it is compiled depends on more than the sources show"
            self._reporter.doubt(*mention[:2], mention.symbol.name, doubtful, why)
        return certain

    def _error(
        self, mention: Mention, rule: str, failing: int, message: str, advice: list[str]
    ) -> tuple[object, ...] | None:
        source, severity = mention.source, "error"
        block = source.block_at(mention.start)
        if not failing & ~self._worlds.candidates:
            severity, message = "warning", f"{message}, a release candidate"
        elif failing == self._worlds.in_range & ~self._logic.always(
            self._preprocessor.floor(source)
        ):
            for around in block.outwards() if block else ():
                tests = (self._preprocessor.test(source, each).holds for each in around.chain)
                if around.chain[-1].directive == "else" and not all(
                    isinstance(t, int) for t in tests
                ):
                    severity = "warning"
                    line = source.place(around.start)[0]
                    advice = [f"no release builds this side of the switch on line {line}", *advice]
                    break
        return self._reporter.add(
            source, mention.start, rule, severity, mention.symbol.name, failing, message, advice
        )

    def _missing(self, mention: Mention, failing: int) -> None:
        source, symbol, data = mention.source, mention.symbol, self._worlds.data
        library = symbol.library
        blocks = self._preprocessor.dependence.blocks_around(source, mention.start)
        cures = [
            (threshold, number)
            for block in blocks
            for threshold in thresholds.written_in(block, self._worlds)
            for number in self._numbers(threshold, symbol, failing)
        ]
        advice = []
        if blocks:
            block = cures[0][0].block if cures else blocks[0]
            label = f"the guard on line {source.place(block.start)[0]} admits it:"
            advice.append(f"{label}  {' '.join(f'#{block.directive} {block.expression}'.split())}")
            if cures:
                advice.append(
                    f"{'write instead:':{len(label)}}  {cures[0][0].rewritten(cures[0][1])}"
                )
        if not cures:
            advice.append(
                f"it is in {labels.of_both(data, library, symbol.present, open_ended=True)}"
            )
            if self._worlds.of(library, symbol.present) & self._worlds.in_range:
                advice.append(f"guard it with:  #if {guards.expression(library, symbol.present)}")
        others = [each.name for each in data.spellings(symbol) if each is not symbol]
        if others or symbol.name in data.stand_ins:
            header = (
                symbol.header
                if symbol.header in library.spec.includes
                else library.spec.includes[0]
            )
            spelling = f"write {others[0]} there, or " if others and not cures else "or "
            advice.append(f"{spelling}include <compatgen/{header}> and drop the guard")
        elif successor := data.successor(symbol):
            advice.append(f"or port to {successor}")
        message = f"{symbol.name} is not in {self._reporter.where(library, failing)}"
        if key := self._error(mention, "missing-symbol", failing, message, advice):
            self.cures += [Cure(key, *cure) for cure in cures]

    def _numbers(self, threshold: Threshold, symbol: Symbol, failing: int) -> Iterator[int]:
        """The threshold at the edge of the name's range that lies next to the failures."""
        library, worlds = symbol.library, self._worlds
        if (
            threshold.macro not in library.version_macros
            and worlds.symbols[threshold.macro].spec.includes
        ):
            return
        versions = worlds.versions(library, failing)
        for start, stop in masks.runs(symbol.absent):
            for edge in {start, stop} if versions & masks.span(start, stop) else ():
                if edge in thresholds.edges(symbol.present, library.everything):
                    sides = masks.span(0, edge), library.everything & ~masks.span(0, edge)
                    number = thresholds.number_for(
                        threshold, worlds, *(worlds.of(library, s) for s in sides)
                    )
                    if number is not None:
                        yield number

    def _deprecated(self, mention: Mention, live: int) -> None:
        symbol, worlds = mention.symbol, self._worlds
        library = symbol.library
        removed = symbol.absent & ~masks.span(0, masks.last(symbol.present))
        marked = symbol.track("deprecated").set
        if marked and live & worlds.of(library, removed):
            since = worlds.of(library, symbol.present & ~masks.span(0, masks.first(marked)))
            if affected := live & worlds.in_range & since:
                gone = labels.of_both(worlds.data, library, removed & -removed)
                newest = worlds.data.spellings(symbol)[0]
                remedy = worlds.data.successor(symbol) if newest is symbol else newest.name
                message = f"{symbol.name} is deprecated, and {gone} removes it"
                advice = [f"use {remedy}"] if remedy else []
                self._reporter.add(
                    *mention[:2], "deprecated", "warning", symbol.name, affected, message, advice
                )

    def _miscounted(self, mention: Mention) -> Iterator[tuple[tuple[int, int], int]]:
        """The given and the expected number of arguments, with the worlds in which they differ."""
        symbol = mention.symbol
        library, function = symbol.library, symbol
        if symbol.kind == "macro" and symbol.ever("alias"):
            function = self._worlds.symbol(symbol.track("alias").values[-1][1]) or symbol
        call = syntax.call_at(mention.source, mention.stop) if function.kind == "function" else None
        if call is None or call.has_directive:
            return
        text = ",".join(call.arguments)
        while (shorter := _TEMPLATE_ARGUMENTS.sub("", text)) != text:
            text = shorter
        given = len(call.arguments)
        fewest = given - (",".join(call.arguments).count(",") - text.count(","))
        wrong: dict[int, int] = {}
        for versions, prototype in function.track("prototype").values:
            taken = len(prototype or ()) - 1
            if (
                prototype
                and not fewest <= taken <= given
                and (taken < given or not self._may_spread(text))
            ):
                wrong[taken] = wrong.get(taken, 0) | self._worlds.of(library, versions)
        yield from (((given, taken), worlds) for taken, worlds in wrong.items())

    def _may_spread(self, arguments: str) -> bool:
        """Whether something among the arguments may stand for several."""
        macros = self._uses.project.macros
        return "..." in arguments or any(
            any("," in (m.body or "") for each in macros[word].values() for m in each)
            if word in macros
            else word.isupper()
            and len(word) > 4
            and word != "NULL"
            and word not in self._worlds.symbols
            for word in re.findall(r"[A-Za-z_]\w*", arguments)
        )
