"""Find a project's sources, as git would see them."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from compatgen.check.settings import Settings
from compatgen.check.sources import HEADERS, UNITS

_Rules = list[tuple[str, GitIgnoreSpec]]  # each with the folder that it is relative to


def sources_under(folder: str, settings: Settings) -> Iterator[str]:
    """The C, C++ and CUDA files that neither `.gitignore` nor `exclude` leaves out."""
    above = [p for p in reversed(Path(folder).parents) if p.is_relative_to(settings.root)]
    rules = [rule for parent in above for rule in _gitignore(str(parent))]
    if _is_ignored(folder + os.sep, rules):
        rules = []  # Naming an ignored folder asks for it.
    excluded = _excludes(settings)
    pending = [(folder, rules)]
    while pending:
        folder, rules = pending.pop()
        rules = rules + _gitignore(folder)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError:
            yield folder  # Reading it fails too, and is reported by name.
            continue
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if not entry.name.startswith(".") and not _is_ignored(
                    entry.path + os.sep, rules + excluded
                ):
                    pending.append((entry.path, rules))
            elif entry.name.lower().endswith(UNITS + HEADERS) and not _is_ignored(
                entry.path, rules + excluded
            ):
                yield entry.path


def is_excluded(path: str, settings: Settings) -> bool:
    """Whether the `exclude` setting leaves out a file that was named outright."""
    return _is_ignored(path, _excludes(settings))


def _excludes(settings: Settings) -> _Rules:
    return [(str(settings.root), GitIgnoreSpec.from_lines(settings.lists["exclude"]))]


def _gitignore(folder: str) -> _Rules:
    path = Path(folder, ".gitignore")
    if not os.path.isfile(path):
        return []
    return [(folder, GitIgnoreSpec.from_lines(path.read_text("utf-8-sig", "replace").splitlines()))]


def _is_ignored(path: str, rules: Sequence[tuple[str, GitIgnoreSpec]]) -> bool:
    for base, spec in reversed(rules):
        if (
            path.startswith(base + os.sep)
            and (verdict := spec.check_file(path[len(base) + 1 :]).include) is not None
        ):
            return verdict
    return False
