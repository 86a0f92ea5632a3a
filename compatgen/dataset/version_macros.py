"""`CUSPARSE_VERSION` and its kin, as symbols made from the list of versions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from compatgen.dataset import masks
from compatgen.dataset.records import numbers
from compatgen.dataset.symbol import Symbol

if TYPE_CHECKING:
    from compatgen.dataset.library import Library
    from compatgen.dataset.records import LibrarySpec

PARTS = ("MAJOR", "MINOR", "PATCH", "BUILD")


def names(spec: LibrarySpec) -> list[str]:
    """The macros through which a library's header states its version."""
    parts = [f"{spec.version_parts}_{part}" for part in PARTS] if spec.version_parts else []
    return [*spec.version_macros, *parts]


class VersionMacro(Symbol):
    """A macro whose value is part of each version's record."""

    def __init__(self, library: Library, name: str) -> None:
        spec = library.spec
        header = spec.version_header if name != "CUDA_VERSION" else "cuda.h"
        super().__init__(library, name, {"header": header, "kind": [[None, None, "macro"]]})
        self._values: dict[int, int | None] = {}
        for position, version in enumerate(library.versions):
            if name in spec.version_macros:
                if version.macro is not None or version.evidence:
                    self._values[position] = version.macro
            elif version.macro is not None:
                part = PARTS.index(name.rpartition("_")[2])
                if PARTS[part] != "BUILD" or version.evidence == "header":
                    self._values[position] = numbers(version.version)[part]

    def ever(self, attribute: str) -> bool:
        """Whether any source gives the name this attribute."""
        return attribute in ("kind", "value")

    def sightings(self, attribute: str) -> list[tuple[int, Any]]:
        """The values that the versions' records hold."""
        if not self.ever(attribute):
            return [(self.present & masks.of(self._values), None)]
        return [
            (1 << position, value if attribute == "value" or value is None else "macro")
            for position, value in self._values.items()
        ]
