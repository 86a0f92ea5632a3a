"""The plain values that the dataset is made of."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

# What is known of one name in one version: `header`, then any of ATTRIBUTES.
Facts = dict[str, Any]

ATTRIBUTES = (
    "kind",
    "enum",
    "value",
    "prototype",
    "form",
    "layout",
    "alias",
    "inline",
    "condition",
    "deprecated",
    "unexported",
)
EVIDENCE = ("header", "bindings", "reported", "inferred")  # strongest first


def numbers(version: str) -> tuple[int, ...]:
    """`"11.4.0"` as `(11, 4, 0)`."""
    return tuple(map(int, version.split(".")))


def dotted(version: Sequence[int]) -> str:
    """`(11, 4, 0)` as `"11.4.0"`."""
    return ".".join(map(str, version))


def triple(version: str) -> tuple[int, ...]:
    """Major, minor and patch: all that a loaded library reports, and all that is ordered."""
    return (*numbers(version), 0, 0)[:3]


class Version(NamedTuple):
    """One build of a library, and what its sources can tell about it."""

    version: str
    macro: int | None = None
    evidence: str | None = None
    sources: Sequence[str] = ()
    wheels: Sequence[str] = ()
    headers: Sequence[str] = ()
    omits: Sequence[str] = ()
    cannot_tell: Sequence[str] = ()

    def tells(self, header: str, kind: str, attribute: str) -> bool:
        """Whether the sources record this attribute for names of this header and kind."""
        return header in self.headers and not any(
            topic in self.omits for topic in (kind, attribute, f"{kind}.{attribute}")
        )


class Release(NamedTuple):
    """One update of the CUDA toolkit."""

    cuda: str
    components: Mapping[str, str]
    source: str
    candidate: bool = False


class Rename(NamedTuple):
    """Two spellings with one value and one meaning."""

    library: str
    old: str
    new: str


class Report(NamedTuple):
    """Second-hand facts, used only for versions whose own sources are silent."""

    library: str
    names: str
    since: str
    until: str
    source: str
    facts: Mapping[str, Any] = {}
    as_in: str | None = None


class LibrarySpec(NamedTuple):
    """What a library is called and how its files are named."""

    title: str
    prefixes: Sequence[str]
    headers: Sequence[str]
    version_header: str
    version_macros: Sequence[str]
    version_parts: str | None = None
    includes: Sequence[str] = ()
    needs: Sequence[str] = ()
    binaries: Sequence[str] = ()
    companion: str | None = None
    status: str | None = None
    get_property: str | None = None
    borrows: Sequence[str] = ()
    conditions: Mapping[str, Sequence[str]] = {}
    deprecates_in_comments: bool = False
    in_toolkit: bool = True
