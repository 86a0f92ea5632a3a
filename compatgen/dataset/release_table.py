"""The toolkit-to-library table."""

from typing import NamedTuple

from compatgen.dataset import masks
from compatgen.dataset.selection import Selection


class Row(NamedTuple):
    """One release. A macro is None where the release's headers do not define it."""

    cuda: str
    candidate: bool
    nvcc: str | None
    cudart: str
    cusparse: str
    cublas: str
    cusparselt: list[str]
    macros: dict[str, int | None]
    source: str


def releases(selection: Selection) -> list[Row]:
    """A row for each selected release, oldest first."""
    data = selection.data
    shipped = [library for library in data.libraries if library.spec.in_toolkit]
    apart = data.library("cusparselt")
    rows = []
    for position in masks.positions(selection.releases):
        release = data.releases[position]
        parts = release.components
        macros = {
            name: library.versions[library.position[parts[library.key]]].macro
            for library in shipped
            for name in library.spec.version_macros
        }
        supporting = [version.version for version in apart.listed(data.carried(apart)[position])]
        versions = parts.get("nvcc"), parts["cudart"], parts["cusparse"], parts["cublas"]
        rows.append(
            Row(release.cuda, release.candidate, *versions, supporting, macros, release.source)
        )
    return rows
