"""Which of the vendor's headers a place in a source has seen."""

from collections.abc import Iterable
from functools import cache

from compatgen.check.project import Project
from compatgen.check.sources import Source
from compatgen.check.worlds import Worlds
from compatgen.dataset import masks
from compatgen.dataset.symbol import Symbol
from compatgen.dataset.typed_versions import pick_releases


class VendorHeaders:
    """An include that is neither the project's nor known may bring any header."""

    def __init__(self, project: Project, worlds: Worlds) -> None:
        self._project, self._worlds = project, worlds
        self.brings = cache(self._brings)

    def defining(self, source: Source, offset: int, macro: str) -> int:
        """The worlds in which some include may have defined a version macro by this place."""
        symbol, worlds = self._worlds.symbol(macro), self._worlds
        if symbol is None:
            return worlds.everything
        names = self.names_before(source, offset)
        if source.path.endswith((".cu", ".cuh")):
            names = {*names, "cuda_runtime.h"}  # nvcc includes it unasked.
        return (
            self._any_brings(names, symbol.header)
            if names <= self._project.vendor.keys()
            else worlds.everything
        )

    def names_before(self, source: Source, offset: int) -> set[str]:
        """The headers from outside the project that may come before a place."""
        project = self._project
        if project.includers[source]:
            return project.outside_names(source)
        earlier = {
            s
            for i, first in project.includes[source]
            if i.start < offset
            for s in project.below(first)
        }
        own = (include.name for include in project.outside[source] if include.start < offset)
        return {*own, *(include.name for other in earlier for include in project.outside[other])}

    def bridged(self, source: Source, symbol: Symbol) -> int:
        """The worlds in which a compat header that the file sees makes a name compile."""
        data, library = self._worlds.data, symbol.library
        ours = [f"compatgen/{header}" for header in library.spec.includes]
        if not any(
            self._any_brings(self._project.outside_names(source), header) for header in ours
        ):
            return 0
        stand_in = data.stand_ins.get(symbol.name)
        models = [library[stand_in["like"]]] if stand_in else data.spellings(symbol)
        return self._worlds.of(library, masks.union(model.present for model in models))

    def _any_brings(self, names: Iterable[str], header: str) -> int:
        return masks.union(
            self.brings(name, header) for name in names if name in self._project.vendor
        )

    def _brings(self, name: str, header: str) -> int:
        """The worlds in which including one header includes another."""
        if name == header:
            return self._worlds.everything
        entry = self._project.vendor.get(name, {})
        found = self._any_brings(entry.get("includes", ()), header)
        if since := entry.get("since", {}).get(header):
            found |= self._worlds.of_releases(pick_releases(self._worlds.data, f">={since}").mask)
        return found
