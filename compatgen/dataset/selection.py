"""What the version flags of a command select."""

from typing import NamedTuple

from compatgen.dataset import masks
from compatgen.dataset.catalog import Dataset
from compatgen.dataset.library import Library
from compatgen.dataset.typed_versions import pick_releases, pick_versions
from compatgen.errors import CompatgenError


class Selection(NamedTuple):
    """A set of toolkit releases, and the library versions that were named outright."""

    data: Dataset
    releases: int
    named: dict[str, int]
    asked: dict[str, str]
    newer: bool

    def versions(self, library: Library) -> int:
        """The selected versions of a library: those named, else those of the releases."""
        if not self.asked:
            return library.everything
        return self.named.get(library.key) or self.data.versions_in(library, self.releases)

    @property
    def label(self) -> str:
        """The selection in the user's own words."""
        titles = {"cuda": "CUDA"} | {key: spec.title for key, spec in self.data.specs.items()}
        return " with ".join(f"{titles[key]} {text}" for key, text in self.asked.items())

    @property
    def notes(self) -> list[str]:
        """What a reader must know about any answer for this selection."""
        if not self.newer:
            return []
        return [f"{self.label} is newer than the dataset; the newest known version stands for it"]


def select(data: Dataset, cuda: str | None = None, **libraries: str | None) -> Selection:
    """Select by toolkit version, by library versions (`cusparse="11.4.0"`), or by both."""
    asked = {
        key: " ".join(text.split()).strip("\"'")
        for key, text in {"cuda": cuda, **libraries}.items()
        if text is not None
    }
    everything = masks.span(0, len(data.releases))
    releases, newer = (everything, False) if cuda is None else pick_releases(data, asked["cuda"])
    named = {}
    for key, text in asked.items():
        if key != "cuda":
            picked = pick_versions(data.library(key), text)
            named[key] = picked.mask
            newer |= picked.newer
            releases &= data.releases_with(data.library(key), picked.mask)
    selection = Selection(data, releases, named, asked, newer)
    if len(asked) > 1:
        if not releases:
            raise CompatgenError(
                f"no release is {selection.label}; give one version, or see `compatgen releases`"
            )
        for key in named:
            named[key] &= data.versions_in(data.library(key), releases)
    return selection
