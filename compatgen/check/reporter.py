"""Collect findings, less those that a comment or a setting suppresses."""

import re
from collections.abc import Collection, Sequence

from compatgen.check.findings import Doubt, Finding
from compatgen.check.sources import Source
from compatgen.check.worlds import Worlds
from compatgen.dataset import labels
from compatgen.dataset.library import Library

_SUPPRESSION = re.compile(r"(?://|/\*).*?compatgen:\s*ignore(-file)?(?:\[([^\]]*)\]|(?![-\w]))")


class Reporter:
    """`failing` and `doubtful` gather the worlds of the errors and of the doubts."""

    def __init__(self, worlds: Worlds, ignored: Collection[str]) -> None:
        self.findings: dict[tuple[object, ...], Finding] = {}
        self.doubts: list[Doubt] = []
        self.failing = self.doubtful = 0
        self._worlds, self._ignored = worlds, ignored
        self._whole_file: dict[Source, list[str]] = {}

    def add(
        self,
        source: Source,
        offset: int,
        rule: str,
        severity: str,
        symbol: str | None,
        worlds: int,
        message: str,
        advice: Sequence[str] = (),
    ) -> tuple[object, ...] | None:
        """Record a finding and return its key, unless it is suppressed."""
        line, column = source.place(offset)
        if rule in self._ignored or self._is_suppressed(source, line, rule):
            return None
        self.failing |= worlds if severity == "error" else 0
        key = source.path, line, column, rule, symbol
        names = self._worlds.names(worlds)
        self.findings.setdefault(
            key,
            Finding(source.path, line, column, rule, severity, symbol, names, message, [*advice]),
        )
        return key

    def doubt(self, source: Source, offset: int, symbol: str | None, worlds: int, why: str) -> None:
        """Count a place that cannot be told."""
        self.doubtful |= worlds
        self.doubts.append(
            Doubt(source.path, source.place(offset)[0], symbol, self._worlds.names(worlds), why)
        )

    def where(self, library: Library, worlds: int) -> str:
        """Such as `CUDA 11.2.0 (cuSPARSE 11301)`."""
        data = self._worlds.data
        versions = self._worlds.versions(library, worlds)
        if not library.spec.in_toolkit:
            return f"{library.title} {labels.of_versions(library, versions)}"
        toolkits = f"CUDA {labels.of_releases(data, self._worlds.releases(worlds))}"
        macros = [version.macro for version in library.listed(versions) if version.macro]
        if not (macros and library.spec.includes):
            return toolkits
        ends = " to ".join(map(str, dict.fromkeys((macros[0], macros[-1]))))
        return f"{toolkits} ({library.title} {ends})"

    def _is_suppressed(self, source: Source, line: int, rule: str) -> bool:
        if source not in self._whole_file:
            text = source.content.decode("latin-1") if b"ignore-file" in source.content else ""
            self._whole_file[source] = [m[2] or "" for m in _SUPPRESSION.finditer(text) if m[1]]
        above = source.line(line - 1).strip()
        nearby = [_SUPPRESSION.search(source.line(line)), _SUPPRESSION.match(above)]
        lists = [*self._whole_file[source], *(found[2] or "" for found in nearby if found)]
        return any(not listed or rule in listed.replace(",", " ").split() for listed in lists)
