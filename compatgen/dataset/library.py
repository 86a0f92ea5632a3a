"""One library: its versions in order, and its names."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from compatgen.dataset import masks, version_macros
from compatgen.dataset.records import LibrarySpec, Report, Version, triple
from compatgen.dataset.store import Store
from compatgen.dataset.symbol import Symbol


class Library:
    """Sets of this library's versions are masks over `versions`."""

    def __init__(self, key: str, spec: LibrarySpec, store: Store) -> None:
        self.key = key
        self.spec = spec
        self.title = spec.title
        self.versions = [Version(**entry) for entry in store.harvested(key)["versions"]]
        self.position = {version.version: i for i, version in enumerate(self.versions)}
        self.everything = masks.span(0, len(self.versions))
        self.stored: dict[str, dict[str, Any]] = store.harvested(key)["symbols"]
        self._store = store
        self._symbols: dict[str, Symbol] = {}
        self._telling: dict[tuple[str, str, str], int] = {}

    def __contains__(self, name: str) -> bool:
        return name in self.stored or name in self.version_macros

    def __getitem__(self, name: str) -> Symbol:
        if name not in self._symbols:
            self._symbols[name] = (
                version_macros.VersionMacro(self, name)
                if name in self.version_macros
                else Symbol(self, name, self.stored[name])
            )
        return self._symbols[name]

    def __iter__(self) -> Iterator[Symbol]:
        return map(self.__getitem__, self.names)

    @property
    def names(self) -> list[str]:
        """Every name that any version has."""
        return [*self.version_macros, *self.stored]

    @cached_property
    def version_macros(self) -> list[str]:
        """The macros that state the version; the first is the one that guards test."""
        return version_macros.names(self.spec)

    @cached_property
    def reports(self) -> Sequence[Report]:
        """The second-hand facts about this library."""
        reports = (Report(**entry) for entry in self._store.curated("reported"))
        return [report for report in reports if report.library == self.key]

    @cached_property
    def silent_on(self) -> dict[str, int]:
        """For each name, the versions whose sources leave it out even where it exists."""
        silent: dict[str, int] = {}
        for position, version in enumerate(self.versions):
            for name in version.cannot_tell:
                silent[name] = silent.get(name, 0) | 1 << position
        return silent

    @cached_property
    def by_triple(self) -> dict[tuple[int, ...], int]:
        """The builds of each major.minor.patch, which a loaded library cannot tell apart."""
        builds: dict[tuple[int, ...], int] = {}
        for position, version in enumerate(self.versions):
            key = triple(version.version)
            builds[key] = builds.get(key, 0) | 1 << position
        return builds

    @cached_property
    def by_macro(self) -> dict[int, int]:
        """The builds behind each value of the version macro; 0 stands for "not defined"."""
        builds: dict[int, int] = {}
        for position, version in enumerate(self.versions):
            builds[version.macro or 0] = builds.get(version.macro or 0, 0) | 1 << position
        return builds

    def between(self, since: str, until: str | None) -> int:
        """The versions in a half-open range; None for `until` leaves it open."""
        stop = len(self.versions) if until is None else self.position[until]
        return masks.span(self.position[since], stop)

    def telling(self, header: str, kind: str, attribute: str) -> int:
        """The versions whose sources record an attribute for names of this header and kind."""
        key = header, kind, attribute
        if key not in self._telling:
            self._telling[key] = masks.of(i for i, v in enumerate(self.versions) if v.tells(*key))
        return self._telling[key]

    def listed(self, versions: int) -> list[Version]:
        """The records of a set of versions, oldest first."""
        return [self.versions[position] for position in masks.positions(versions)]
