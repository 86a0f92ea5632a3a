"""Read macros by making the compiler evaluate them."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from compatgen.dataset.records import Facts

PROBE = "compatgen_probe_"

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_DEFINITION = re.compile(r"#[ \t]*define[ \t]+(\w+)(\(?)((?:[^\n\\]|\\\r?\n)*)")
_INTEGER_EXPRESSION = re.compile(r"(?=.*\b\d)[\w\s()+\-*/<>|&~\\]+", re.DOTALL)
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*")
_DECLARED_NAME = re.compile(r"(\w+)\s*[(=,;]")


class Definition(NamedTuple):
    """A macro that a header may define. `body` is empty unless it has one plain definition."""

    header: str
    body: str


def definitions(texts: Mapping[str, str]) -> dict[str, Definition]:
    """Every `#define` in the headers, whether or not the preprocessor reaches it."""
    found: dict[str, Definition] = {}
    for header, text in texts.items():
        for name, parameters, body in _DEFINITION.findall(_COMMENT.sub(" ", text)):
            body = "" if parameters else body.strip()
            earlier = found.setdefault(name, Definition(header, body))
            if earlier.body != body:
                found[name] = earlier._replace(body="")
    return found


def probes(candidates: Mapping[str, Definition]) -> str:
    """Source with one enumerator for each macro that is still defined, holding its value."""
    return "".join(
        f"#ifdef {name}\nenum : long long {{ {PROBE}{name} = (long long)"
        f"({name if _INTEGER_EXPRESSION.fullmatch(body) else 0}) }};\n#endif\n"
        for name, (_, body) in candidates.items()
    )


def facts(definition: Definition, probed: int) -> Facts:
    """What to record of a macro whose probe came out as `probed`."""
    found: Facts = {"header": definition.header, "kind": "macro"}
    if _INTEGER_EXPRESSION.fullmatch(definition.body):
        found["value"] = probed
    elif _IDENTIFIER.fullmatch(definition.body):
        found["alias"] = definition.body
    return found


def deprecated_in_comments(text: str) -> list[str]:
    """The names declared right after a comment that calls them deprecated."""
    following = (
        _DECLARED_NAME.search(_COMMENT.sub(" ", text[comment.end() : comment.end() + 2000]))
        for comment in _COMMENT.finditer(text)
        if "deprecated" in comment[0].lower()
    )
    return [found[1] for found in following if found]
