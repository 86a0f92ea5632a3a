"""What each macro means at one place in a source."""

from __future__ import annotations

from typing import TYPE_CHECKING

from compatgen.check import switches
from compatgen.check.evaluation import Open, Values
from compatgen.check.expansion import Cases, Definition
from compatgen.check.logic import Condition, Switch
from compatgen.check.sources import Macro, Source
from compatgen.dataset import bugs, masks

if TYPE_CHECKING:
    from compatgen.check.preprocessor import Preprocessor

_UNDEFINED = Definition(None, " 0 ")


class Place:
    """A scope for the evaluator. `versions` collects the version macros that were asked for.

    The file's own earlier lines decide first, then -D and -U, then related files, then the build.
    """

    def __init__(self, owner: Preprocessor, source: Source, offset: int, as_meant: bool) -> None:
        self._owner, self._logic, self._worlds = owner, owner.logic, owner.worlds
        self._source, self._offset = source, offset
        self._as_meant = as_meant  # whether a version macro counts even if its header is missing
        self._found: dict[str, Cases] = {}
        self.versions: set[str] = set()
        self.names_other_backend = False

    def cases(self, name: str) -> Cases:
        """A name's definitions. The vendor's own version macros are left to `value`."""
        if name not in self._found:
            logic = self._logic
            vendors = self._vendor_defines(name)
            found: Cases = [(vendors, None)] if vendors else []
            rest = logic.without(logic.true, vendors)
            for condition, definition in self._candidates(name) if rest else ():
                if part := logic.both(rest, condition):
                    found.append((part, definition))
                    rest = logic.without(rest, condition)
            self._found[name] = [*found, (rest, None)] if rest else found
        return self._found[name]

    def defined(self, name: str) -> Condition:
        """`defined(name)`."""
        result: Condition = 0
        for condition, definition in self.cases(name):
            if definition is None:
                condition = self._logic.both(condition, self._defined_elsewhere(name))
            if definition is not _UNDEFINED:
                result = self._logic.either(result, condition)
        return result

    def value(self, name: str) -> Values:
        """A name that no definition in the sources covers."""
        true = self._logic.true
        if self._worlds.is_version(name):
            known, defining = self._worlds.values(name), self._vendor_defines(name)
            values: Values = {
                v: mask & defining for v, mask in known.items() if v and mask & defining
            }
            unknown = defining & ~masks.union(known.values())
            zero = true & ~defining | known.get(0, 0)
            rest: Values = {Open(name, True): unknown, 0: zero}
            return values | {value: mask for value, mask in rest.items() if mask}
        if not self._defined_elsewhere(name):
            return {0: true}
        return {Open(name, self._is_unsure(name), name): true}

    def call(self, name: str, argument: str) -> Values:
        """COMPATGEN_HAS and COMPATGEN_HAS_BUG are known; other calls are switches."""
        worlds, true = self._worlds, self._logic.true
        holds = None
        if name == "COMPATGEN_HAS" and (symbol := worlds.symbol(argument)):
            holds = worlds.has(symbol)
        elif name == "COMPATGEN_HAS_BUG":
            for library in worlds.libraries:
                for bug in (b for b in bugs.of_library(worlds.data, library) if b.id == argument):
                    holds = worlds.of(library, bug.versions(worlds.data, library))
        elif switches.selects_other_backend(argument):
            holds, self.names_other_backend = 0, True
        if holds is not None:
            return {1: holds, 0: true & ~holds}
        is_plain = name.startswith("__has_") and "cu" not in argument.lower()
        return {Open(f"{name}({argument})", not is_plain): true}

    def _vendor_defines(self, name: str) -> int:
        worlds = self._worlds
        if not worlds.is_version(name):
            return 0
        self.versions.add(name)
        exists = worlds.everything & ~worlds.values(name).get(None, 0)
        if self._as_meant or not self._owner.is_whole(self._source):
            return exists
        return exists & self._owner.vendor.defining(self._source, self._offset, name)

    def _defined_elsewhere(self, name: str) -> Condition:
        """Where the vendor or the build defines a name."""
        worlds, logic = self._worlds, self._logic
        unsure = logic.switch(Switch(f"defined({name})", True))
        if worlds.is_version(name):
            return self._vendor_defines(name) if worlds.values(name) else unsure
        if symbol := worlds.symbol(name):
            if symbol.kind != "macro":
                return 0
            doubtful = logic.both(unsure, worlds.of(symbol.library, symbol.unknown))
            return logic.either(worlds.of(symbol.library, symbol.present), doubtful)
        if switches.selects_other_backend(name):
            self.names_other_backend = True
            return 0
        return unsure if self._is_unsure(name) else logic.switch(Switch(f"defined({name})"))

    def _is_unsure(self, name: str) -> bool:
        """A macro that some other file sets by version is no free switch either."""
        dependence = self._owner.dependence
        return (
            switches.may_be_version(name) or name in dependence.known or name in dependence.unsure
        )

    def _candidates(self, name: str) -> Cases:
        """Definitions in order of precedence; the first whose condition holds applies."""
        owner, source = self._owner, self._source
        by_file = owner.project.macros.get(name, {})
        earlier = [macro for macro in by_file.get(source, ()) if macro.start < self._offset]
        found: Cases = [(owner.at(source, m.start), _definition(m)) for m in reversed(earlier)]
        if name in owner.pins:
            body = owner.pins[name]
            return [
                *found,
                (self._logic.true, _UNDEFINED if body is None else Definition(None, body)),
            ]
        others = [other for other in by_file if other is not source]
        if others:
            related = owner.project.related(source)
            others = sorted((other for other in others if other in related), key=lambda s: s.path)
        found += self._from_other_files(
            [m for other in others for m in by_file[other] if m.body is not None], name
        )
        if (earlier or others) and name in owner.dependence.known:
            found.append((self._logic.true, _UNDEFINED))
        return found

    def _from_other_files(self, macros: list[Macro], name: str) -> Cases:
        """Another file's switches are taken to be set so that its definition applies."""
        logic, owner = self._logic, self._owner
        if switches.selects_other_backend(name):
            return []
        by_version = name in owner.dependence.known
        is_flag = all(_definition(macro).body in ("", "0", "1") for macro in macros)
        if is_flag and not by_version and not all(map(owner.is_unconditional, macros)):
            return []
        by_body: dict[Definition, Condition] = {}
        for macro in macros:
            condition = owner.at(macro.source, macro.start)
            if by_version:
                condition = logic.both(condition, owner.reach(macro.source, False))
            by_body[_definition(macro)] = logic.either(
                by_body.get(_definition(macro), 0), condition
            )
        by_body = {body: condition for body, condition in by_body.items() if condition}
        found: Cases = []
        for body, condition in by_body.items():
            rivals: Condition = 0
            for other in (c for b, c in by_body.items() if b != body):
                rivals = logic.either(rivals, other)
            alone = logic.without(logic.sure_part(condition), logic.possible(rivals))
            found.append((logic.either(alone, logic.without(condition, rivals)), body))
        anywhere = masks.union(map(logic.possible, by_body.values()))
        return (
            [*found, (anywhere, Definition(None, f"__ambiguous({name})"))]
            if len(found) > 1
            else found
        )


def _definition(macro: Macro) -> Definition:
    return _UNDEFINED if macro.body is None else Definition(macro.parameters, macro.body.strip())
