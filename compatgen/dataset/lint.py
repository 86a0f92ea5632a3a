"""Rules that the data must keep. Each yields a line for each breach."""

import re
from collections.abc import Iterator
from itertools import pairwise

from compatgen.dataset import masks
from compatgen.dataset.catalog import Dataset
from compatgen.dataset.records import ATTRIBUTES, EVIDENCE, numbers, triple


def problems(data: Dataset) -> list[str]:
    """Everything that is wrong with a dataset. Later rules rely on the earlier ones."""
    for rules in ((_releases, _versions, _ranges, _curated_names), (_renames, _shared_values)):
        if found := [problem for rule in rules for problem in rule(data)]:
            return found
    return []


def _releases(data: Dataset) -> Iterator[str]:
    for earlier, later in pairwise(data.releases):
        if numbers(earlier.cuda) >= numbers(later.cuda):
            yield f"CUDA {later.cuda} is out of order"
    for release in data.releases:
        for library in data.libraries:
            if library.spec.in_toolkit and release.components[library.key] not in library.position:
                yield f"CUDA {release.cuda} names an unknown version of {library.title}"


def _versions(data: Dataset) -> Iterator[str]:
    for library in data.libraries:
        for earlier, later in pairwise(library.versions):
            if triple(earlier.version) > triple(later.version):
                yield f"{library.title} {later.version} is out of order"
            if (earlier.macro or 0) > (later.macro or 0):
                yield f"the version macro falls at {library.title} {later.version}"
        for version in library.versions:
            if not version.sources or (version.headers and version.evidence not in EVIDENCE):
                yield f"{library.title} {version.version} lacks a source or an evidence level"


def _ranges(data: Dataset) -> Iterator[str]:
    for library in data.libraries:
        position = library.position | {None: len(library.versions)}
        for name, stored in library.stored.items():
            if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
                yield f"{name!r} is not a C identifier"
            for attribute in stored.keys() & ATTRIBUTES:
                spans = [[position.get(end, -1) for end in span[:2]] for span in stored[attribute]]
                ends = [end for span in spans for end in span]
                if -1 in ends or ends != sorted(ends) or any(a == b for a, b in spans):
                    yield f"the {attribute} ranges of {name} are out of order"


def _curated_names(data: Dataset) -> Iterator[str]:
    every = [name for library in data.libraries for name in library.names]
    successors = data.store.curated("successors")
    named = [name for rename in data.renames for name in (rename.old, rename.new)]
    named += [*data.stand_ins, *(entry["use"] for entry in successors)]
    named += [entry["like"] for entry in data.stand_ins.values()]
    for bug in data.store.curated("bugs"):
        named += [*bug["functions"], *bug["when"].get("algorithm", ())]
        if not {bug["since"], bug["fixed"]} <= {None, *(release.cuda for release in data.releases)}:
            yield f"the bug {bug['id']} names an unknown release"
    named += [name for spec in data.specs.values() for name in spec.borrows]
    yield from (f"the curated name {name} is in no version" for name in named if name not in every)
    patterns = [(entry["names"], every) for entry in successors]
    for library in data.libraries:
        for report in library.reports:
            patterns.append((report.names, library.names))
            ends = [library.position.get(end, -1) for end in (report.since, report.until)]
            if not 0 <= ends[0] < ends[1] or not report.source:
                yield f"the report on {report.names} has a bad range or no source"
    for pattern, names in patterns:
        if not any(map(re.compile(pattern).fullmatch, names)):
            yield f"the curated pattern {pattern} matches no name"


def _renames(data: Dataset) -> Iterator[str]:
    for rename in data.renames:
        library = data.library(rename.library)
        old, new = library[rename.old], library[rename.new]
        for attribute in ("kind", "enum", "value", "prototype"):
            values = [v for s in (old, new) for _, v in s.track(attribute).values if v is not None]
            if any(value != values[0] for value in values):
                yield f"{old.name} and {new.name} differ in {attribute}, so they are no rename"
        if masks.first(new.present) <= masks.first(old.present):
            yield f"{new.name} is not newer than {old.name}"


def _shared_values(data: Dataset) -> Iterator[str]:
    """Bindings take borrowed enums from the newest version, which needs their values to hold."""
    borrowed = {name for spec in data.specs.values() for name in spec.borrows}
    for library in data.libraries:
        for name, stored in library.stored.items():
            if "enum" in stored and stored["enum"][-1][2] in borrowed and len(stored["value"]) > 1:
                yield f"{name} changes its value, but other libraries' bindings borrow it"
