"""Turn the facts of single versions into ranges, and back."""

from collections.abc import Mapping, Sequence
from typing import Any

from compatgen.dataset import masks
from compatgen.dataset.library import Library
from compatgen.dataset.records import ATTRIBUTES, Facts, Version

Snapshot = dict[str, Facts]


def snapshots(library: Library) -> dict[str, Snapshot]:
    """What each version's own sources show, with nothing reported or inferred."""
    found: list[Snapshot] = [{} for _ in library.versions]
    for symbol in library:
        if symbol.name in library.version_macros:
            continue
        for attribute in filter(symbol.ever, ATTRIBUTES):
            for mask, value in symbol.sightings(attribute):
                for position in masks.positions(mask if value is not None else 0):
                    facts = found[position].setdefault(symbol.name, {"header": symbol.header})
                    facts[attribute] = value
    return {version.version: found[i] for i, version in enumerate(library.versions)}


def ranges(versions: Sequence[Version], seen: Mapping[str, Snapshot]) -> dict[str, dict[str, Any]]:
    """The stored form of a library's names. A range runs over the versions that can tell."""
    newest = {name: f for v in versions for name, f in seen.get(v.version, {}).items()}
    stored: dict[str, dict[str, Any]] = {}
    for name, latest in sorted(newest.items()):
        stored[name] = {"header": latest["header"]}
        history = [
            (version, seen.get(version.version, {}).get(name, {}))
            for version in versions
            if name not in version.cannot_tell
        ]
        for attribute in ATTRIBUTES:
            if any(attribute in facts for _, facts in history):
                stored[name][attribute] = _collapse(
                    [
                        (version.version, facts.get(attribute))
                        for version, facts in history
                        if (facts or attribute == "kind")
                        and version.tells(latest["header"], latest["kind"], attribute)
                    ]
                )
    return stored


def _collapse(sightings: list[tuple[str, Any]]) -> list[list[Any]]:
    spans: list[list[Any]] = []
    for version, value in sightings:
        if not spans or spans[-1][2] != value:
            if spans:
                spans[-1][1] = version
            spans.append([version, None, value])
    return [span for span in spans if span[2] is not None]
