"""Which of a project's macros depend on a version, by their spelling alone.

Only those are worth following from file to file; the rest are switches.
"""

import re
from collections import defaultdict

from compatgen.check import switches
from compatgen.check.project import Project, reachable
from compatgen.check.sources import Block, Macro, Source
from compatgen.check.worlds import Worlds

_WORD = re.compile(r"[A-Za-z_]\w*")


class Dependence:
    """`known`: on a version macro. `unsure`: on something that the build may set by version."""

    def __init__(self, project: Project, worlds: Worlds) -> None:
        dependents: dict[object, list[object]] = defaultdict(list)
        self.words: dict[Block, list[str]] = {}
        for source in project.sources.values():
            for block in source.blocks:
                self.words[block] = words = _WORD.findall(block.expression)
                earlier = block.chain[: block.chain.index(block)][-1:]
                for cause in (*words, *earlier, block.parent):
                    dependents[cause].append(block)
            for include, header in project.includes[source]:
                dependents[source.block_at(include.start)].append(header)
            for macro in source.macros:
                for cause in (source, source.block_at(macro.start), *_words_of(macro)):
                    dependents[cause].append(macro.name)
        names = [name for name in dependents if isinstance(name, str)]
        versions = [n for n in names if worlds.is_version(n) or n.startswith("COMPATGEN_HAS")]
        self.known: set[object] = reachable(versions, dependents.__getitem__)
        from_build = (n for n in names if n not in project.macros and not worlds.is_version(n))
        self.unsure: set[object] = reachable(
            [n for n in from_build if switches.may_be_version(n)], dependents.__getitem__
        )

    def blocks_around(self, source: Source, offset: int) -> list[Block]:
        """The directives that decide by version whether a place is compiled, innermost first."""
        block = source.block_at(offset)
        return [
            deciding
            for around in (block.outwards() if block in self.known and block else ())
            for deciding in reversed(around.chain[: around.chain.index(around) + 1])
            if not self.known.isdisjoint(self.words[deciding])
        ]


def _words_of(macro: Macro) -> list[str]:
    """A body with statements in it is never part of an `#if`."""
    body = macro.body or ""
    return [] if ";" in body or "{" in body else _WORD.findall(body)
