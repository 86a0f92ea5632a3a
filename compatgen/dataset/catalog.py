"""The whole dataset: toolkit releases, libraries, and the curated links between names."""

import os
import re
from functools import cached_property

from compatgen.dataset import masks
from compatgen.dataset.library import Library
from compatgen.dataset.records import LibrarySpec, Release, Rename, dotted, numbers
from compatgen.dataset.store import Store
from compatgen.dataset.symbol import Symbol
from compatgen.errors import CompatgenError


class Dataset:
    """Files are read on first use. Sets of releases are masks over `releases`."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.store = Store(folder)
        self.specs = {k: LibrarySpec(**v) for k, v in self.store.curated("libraries").items()}
        self._libraries: dict[str, Library] = {}
        self._carried: dict[str, list[int]] = {}

    def spec(self, key: str) -> LibrarySpec:
        """A library's description by its key: `cusparse`, `cusparselt`, `cublas` or `cudart`."""
        if key not in self.specs:
            raise CompatgenError(f"unknown library {key!r}; choose from {', '.join(self.specs)}")
        return self.specs[key]

    def library(self, key: str) -> Library:
        """A library's versions and names, by its key."""
        if key not in self._libraries:
            self._libraries[key] = Library(key, self.spec(key), self.store)
        return self._libraries[key]

    @property
    def libraries(self) -> list[Library]:
        """Every library."""
        return [self.library(key) for key in self.specs]

    @cached_property
    def releases(self) -> list[Release]:
        """Every toolkit release, oldest first."""
        return [Release(**entry) for entry in self.store.harvested("releases")["releases"]]

    @cached_property
    def renames(self) -> list[Rename]:
        """Every curated rename."""
        return [Rename(**entry) for entry in self.store.curated("renames")]

    @cached_property
    def stand_ins(self) -> dict[str, dict[str, str]]:
        """The functions that the compat headers supply where the vendor's header lacks them."""
        return dict(self.store.curated("stand_ins"))

    def symbol(self, name: str) -> Symbol | None:
        """The symbol with exactly this name."""
        lowered = name.lower()
        likely_first = sorted(
            self.specs, key=lambda key: not lowered.startswith(tuple(self.specs[key].prefixes))
        )
        return next((self.library(k)[name] for k in likely_first if name in self.library(k)), None)

    def spellings(self, symbol: Symbol) -> list[Symbol]:
        """The symbol and any other spelling of it, newest first."""
        for rename in self.renames:
            if symbol.name in (rename.old, rename.new):
                return [symbol.library[rename.new], symbol.library[rename.old]]
        return [symbol]

    def successor(self, symbol: Symbol) -> str | None:
        """What to port to when a name is removed. Unlike a rename, it needs other changes too."""
        for entry in self.store.curated("successors"):
            if re.fullmatch(entry["names"], symbol.name):
                return str(entry["use"])
        return None

    def carried(self, library: Library) -> list[int]:
        """For each release, the library's versions that it ships or that support it."""
        if library.key not in self._carried:
            self._carried[library.key] = (
                [1 << library.position[r.components[library.key]] for r in self.releases]
                if library.spec.in_toolkit
                else self._supporting(library)
            )
        return self._carried[library.key]

    def versions_in(self, library: Library, releases: int) -> int:
        """The library's versions that go with any of these releases."""
        carried = self.carried(library)
        return masks.union(carried[position] for position in masks.positions(releases))

    def releases_with(self, library: Library, versions: int) -> int:
        """The releases that go with any of these versions of the library."""
        return masks.of(i for i, mask in enumerate(self.carried(library)) if mask & versions)

    def listed(self, releases: int) -> list[Release]:
        """The records of a set of releases, oldest first."""
        return [self.releases[position] for position in masks.positions(releases)]

    def _supporting(self, library: Library) -> list[int]:
        curated = self.store.curated("toolkit_support")[library.key]
        supported = [0] * len(self.releases)
        for position, version in enumerate(library.versions):
            series = dotted(numbers(version.version)[:2])
            if series in curated:
                since, until = (numbers(curated[series][end]) for end in ("since", "until"))
            else:  # A series that nobody has curated yet supports the majors of its wheels.
                majors = [int(m) for w in version.wheels for m in re.findall(r"-cu(\d+)==", w)]
                since, until = (min(majors, default=0),), (max(majors, default=-1) + 1,)
            for index, release in enumerate(self.releases):
                if since <= numbers(release.cuda) < until:
                    supported[index] |= 1 << position
        return supported
