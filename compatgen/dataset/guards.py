"""C preprocessor conditions that hold only where something is known to exist."""

from functools import cache
from typing import NamedTuple

from compatgen.dataset import masks
from compatgen.dataset.library import Library
from compatgen.dataset.records import numbers
from compatgen.dataset.symbol import Symbol


class Guard(NamedTuple):
    """A condition, and whether it admits every version that has, or may have, the name."""

    expression: str
    exact: bool


def testable(library: Library, versions: int) -> int:
    """The part of a set that the version macros can tell from the versions outside it."""
    by_build = masks.of(
        i
        for i in masks.positions(versions & ~_by_macro(library, versions))
        if _states_build(library, i)
    )
    return _by_macro(library, versions) | by_build


@cache
def _by_macro(library: Library, versions: int) -> int:
    return masks.union(builds for builds in library.by_macro.values() if not builds & ~versions)


def _states_build(library: Library, position: int) -> bool:
    return bool(library.spec.version_parts) and library.versions[position].evidence == "header"


def covering(library: Library, versions: int) -> int:
    """A set, with the versions that the version macro cannot tell from it."""
    return library.everything & ~_by_macro(library, library.everything & ~versions)


def expression(library: Library, versions: int) -> str:
    """A condition on the version macro that holds in these versions and in no other known one."""
    macro = library.version_macros[0]
    terms = []
    for start, stop in masks.runs(_by_macro(library, versions)):
        bounds = [f"{macro} >= {library.versions[start].macro}"] if start else []
        if stop < len(library.versions):
            bounds.append(f"{macro} < {library.versions[stop].macro}")
        terms.append(" && ".join(bounds) or "1")
    for each in library.listed(testable(library, versions) & ~_by_macro(library, versions)):
        build = f"{library.spec.version_parts}_BUILD == {numbers(each.version)[3]}"
        terms.append(f"{macro} == {each.macro} && {build}")
    return _any(terms)


def guard(symbol: Symbol) -> Guard:
    """The condition under which the vendor's own header is known to declare the name."""
    library = symbol.library
    terms, admitted = [], 0
    for condition, versions in _conditions(symbol).items():
        if covered := testable(library, versions):
            admitted |= covered
            terms.append(_both(expression(library, covered), condition))
    return Guard(_any(terms), admitted == symbol.present | symbol.unknown)


def _conditions(symbol: Symbol) -> dict[str | None, int]:
    """The versions under each condition. Where it is not known, the next known one is assumed."""
    if not symbol.ever("condition"):
        return {None: symbol.present}
    track = symbol.track("condition")
    grouped = {condition: versions for versions, condition in track.values}
    for start, stop in masks.runs(symbol.present & ~track.known):
        condition = track.at(stop)
        grouped[condition] = grouped.get(condition, 0) | masks.span(start, stop)
    return grouped


def _any(terms: list[str]) -> str:
    if len(terms) > 1:
        terms = [f"({term})" if "&&" in term else term for term in terms]
    return " || ".join(terms) or "0"


def _both(term: str, condition: str | None) -> str:
    if condition is None:
        return term
    if term == "1":
        return condition
    return f"({term}) && {condition}" if "||" in term else f"{term} && {condition}"
