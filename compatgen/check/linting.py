"""`check`: from paths to a report."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from compatgen.check import fixes, settings, walking
from compatgen.check.analysis import Analysis
from compatgen.check.findings import Doubt, Finding
from compatgen.check.project import Project, read
from compatgen.check.sources import Source, UnreadableError
from compatgen.check.worlds import Worlds
from compatgen.dataset import Dataset, labels
from compatgen.errors import CompatgenError
from compatgen.files import MARK


class Report(NamedTuple):
    """`docs/check.md` describes each field."""

    findings: list[Finding]
    cannot_tell: list[Doubt]
    builds_on: list[str]
    fails_on: list[str]
    refused_on: list[str]
    unknown_on: list[str]
    range: str
    range_from: str
    libraries: list[str]
    files: int
    summary: list[str]
    changes: dict[str, tuple[bytes, bytes]]


def check(
    paths: Sequence[str | os.PathLike[str]],
    versions: Mapping[str, str] | None = None,
    *,
    define: Iterable[str] = (),
    undefine: Iterable[str] = (),
    include_dirs: Iterable[str] = (),
    prove_fixes: bool = False,
    data: Dataset | None = None,
) -> Report:
    """Check files and folders. `versions` is like `{"cuda": ">=11.8"}`. No file is changed."""
    data = data or Dataset()
    for path in (path for path in paths if not os.path.exists(path)):
        raise CompatgenError(f"{path} does not exist; check the path")
    found = settings.find(Path(paths[0]))
    selection, origin = found.selection(data, dict(versions or {}))
    worlds = Worlds(selection)
    if not worlds.in_range:
        raise CompatgenError(f"no CUDA release has {selection.label}; see `compatgen releases`")
    pins = _pins(found.lists["define"], found.lists["undefine"]) | _pins(define, undefine)
    folders = [
        *map(os.path.abspath, include_dirs),
        *(str(found.root / d) for d in found.lists["include-dirs"]),
    ]
    vendor, ignored = data.store.curated("includes"), found.lists["ignore"]

    shown = _files(paths, found)
    sources, unreadable = _read_all(shown, vendor)
    is_all = any(os.path.abspath(path) == str(found.root) for path in paths)
    others = [] if is_all else list(walking.sources_under(str(found.root), found))
    analysis = Analysis(
        Project(sources.values(), others, folders, vendor),
        list(sources.values()),
        worlds,
        pins,
        ignored,
    )

    def recheck(changed: Source) -> Analysis:
        project = Project((sources | {changed.path: changed}).values(), others, folders, vendor)
        return Analysis(project, [changed], worlds, pins, ignored)

    if prove_fixes:
        fixes.prove(analysis, sources, recheck)
    reporter = analysis.reporter
    findings = [*reporter.findings.values(), *(unreadable if "unreadable" not in ignored else ())]
    changes = {
        shown[path]: (sources[path].content, fixes.edited(sources[path].content, edits))
        for path, edits in fixes.planned(findings).items()
    }
    groups, left = {}, worlds.releases(worlds.in_range)
    for name, mask in (
        ("fails on", reporter.failing),
        ("#error refuses", analysis.refused),
        ("cannot tell on", reporter.doubtful),
        ("builds on", worlds.everything),
    ):
        groups[name] = worlds.releases(mask & worlds.in_range) & left
        left &= ~groups[name]
    fails, refused, unknown, builds = (
        [r.cuda for r in data.listed(mask)] for mask in groups.values()
    )
    titles = [library.title for library in worlds.libraries]
    unchecked = [
        f"; {each.title} needs --{each.key}"
        for each in data.libraries
        if each not in worlds.libraries
    ]
    summary = [
        f"range: {selection.label}, from {origin}",
        *selection.notes,
        f"checked: {', '.join(titles)}{''.join(unchecked)}",
        *(
            f"{name}: {labels.of_releases(data, mask) or 'none'}"
            for name, mask in groups.items()
            if mask or name == "builds on"
        ),
    ]
    return Report(
        sorted(
            (each._replace(path=shown[each.path]) for each in findings), key=lambda each: each[:4]
        ),
        [doubt._replace(path=shown[doubt.path]) for doubt in reporter.doubts],
        builds,
        fails,
        refused,
        unknown,
        selection.label,
        origin,
        [library.key for library in worlds.libraries],
        len(sources),
        summary,
        changes,
    )


def _files(paths: Sequence[str | os.PathLike[str]], found: settings.Settings) -> dict[str, str]:
    """Each file by its absolute path, with the path under which the user knows it."""
    shown: dict[str, str] = {}
    for path in paths:
        whole = os.path.abspath(path)
        if os.path.isdir(whole):
            for file in walking.sources_under(whole, found):
                shown.setdefault(
                    file, os.path.normpath(os.path.join(path, file[len(whole) :].lstrip(os.sep)))
                )
        elif not walking.is_excluded(whole, found):
            shown.setdefault(whole, os.fspath(path))
    if not shown and all(map(os.path.isdir, paths)):
        raise CompatgenError(
            f"found no C, C++ or CUDA file in {', '.join(map(str, paths))}; check the path, "
            ".gitignore and `exclude`"
        )
    return shown


def _read_all(
    paths: Iterable[str], vendor: Mapping[str, object]
) -> tuple[dict[str, Source], list[Finding]]:
    """The files that can be read, less compatgen's own and copies of the vendor's."""
    sources, unreadable = {}, []
    for path in paths:
        try:
            source = read(path)
        except UnreadableError as error:
            unreadable.append(
                Finding(path, error.line, 1, "unreadable", "warning", None, [], str(error), [])
            )
            continue
        is_copy = os.path.basename(path) in vendor and b"NVIDIA Corporation" in source.content[:400]
        if not is_copy and MARK.encode() not in source.content[:100]:
            sources[path] = source
    return sources, unreadable


def _pins(define: Iterable[str], undefine: Iterable[str]) -> dict[str, str | None]:
    pins: dict[str, str | None] = {}
    for name, equals, body in (text.partition("=") for text in define):
        pins[name.strip()] = body if equals else "1"
    pins |= dict.fromkeys(undefine)
    for name in (name for name in pins if not re.fullmatch(r"[A-Za-z_]\w*", name)):
        raise CompatgenError(f"{name!r} is not a macro's name; write NAME or NAME=VALUE")
    return pins
