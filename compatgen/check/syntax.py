"""The little C and C++ syntax that tells a use of a name from a definition or a member."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from compatgen.check.expressions import TOKEN, is_name
from compatgen.check.sources import Source

REACH = 4000  # characters; a statement or a call that is longer counts as one that cannot be told
_BEFORE_VALUES = {
    "return",
    "else",
    "case",
    "sizeof",
    "do",
    "throw",
    "new",
    "co_return",
    "and",
    "or",
    "not",
}
_BRACKET = re.compile(r"[(){}\[\],;#]")


class Role(NamedTuple):
    """`use`, `member`, `pasted`, `declaration` or `definition`, and the statement so far."""

    kind: str
    head: list[str]


def role(source: Source, start: int, stop: int, kind: str) -> Role:
    """What an occurrence of a name is. `kind` is what the name is to the vendor."""
    head = _statement_head(source, start)
    before, after = ["", "", *head], [*TOKEN.findall(source.code[stop : stop + 80]), ""]
    last = before[-1]
    if "##" in (last, after[0]):
        return Role("pasted", head)
    if (
        last == "."
        or before[-2:] == ["-", ">"]
        or (before[-2:] == [":", ":"] and is_name(before[-3]) and before[-3] not in _BEFORE_VALUES)
    ):
        return Role("member", head)
    follows_type = (is_name(last) and last not in _BEFORE_VALUES) or (
        last in ("*", "&")
        and is_name(before[-2])
        and before[-2] not in _BEFORE_VALUES
        and not {"=", "(", "return"} & set(head)
    )
    if kind == "type":
        closes = (
            not head and source.code[:start].rstrip().endswith("}") if after[0] == ";" else False
        )
        named = last in ("using", "struct", "class", "enum") and after[0] in ("=", "{", ":")
        defines = named or closes or ("typedef" in head and after[0] == ";")
    elif after[0] == "(" and follows_type:
        call = call_at(source, stop)
        following = TOKEN.findall(source.code[call.stop : call.stop + 40])[:1] if call else []
        if following in (["{"], ["const"], ["noexcept"]):
            return Role("definition", head)
        # `MACRO name(...);` is a call, where `type name(...);` declares.
        return Role("declaration" if not last.isupper() or len(head) > 1 else "use", head)
    elif follows_type and after[0] in ("=", ";") and not last.isupper():
        defines = True
    else:
        defines = (
            last in ("", ",")
            and after[0] in ("=", ",", "}")
            and "enum" in next(scopes(source, start, REACH * 4), ())
        )
    return Role("definition" if defines else "use", head)


def scopes(source: Source, offset: int, reach: int | None = None) -> Iterator[list[str]]:
    """The tokens before each brace that is open at an offset, innermost first."""
    depth, start = 0, max(0, offset - reach) if reach else 0
    for brace in reversed(list(re.compile("[{}]").finditer(source.code, start, offset))):
        if not source.is_in_directive(brace.start()):
            depth += 1 if brace[0] == "}" else -1
            if depth < 0:
                depth = 0
                yield _statement_head(source, brace.start())


class Call(NamedTuple):
    """The arguments in a pair of brackets. A directive among them makes their number uncertain."""

    arguments: list[str]
    stop: int
    has_directive: bool


def call_at(source: Source, offset: int) -> Call | None:
    """The brackets that follow a name, if they do, and if they close within REACH."""
    code = source.code
    opening = re.compile(r"\s*\(").match(code, offset)
    if not opening:
        return None
    arguments, start, depth, has_directive = [], opening.end(), 0, False
    for found in _BRACKET.finditer(code, start, start + REACH):
        sign = found[0]
        has_directive |= sign == "#"
        if sign in ",)" and not depth:
            arguments.append(code[start : found.start()].strip())
            start = found.end()
            if sign == ")":
                return Call([] if arguments == [""] else arguments, start, has_directive)
        depth += (sign in "({[") - (sign in ")}]")
    return None


def enclosing_calls(source: Source, offset: int) -> Iterator[tuple[str, int]]:
    """Each `name(` that is open at an offset, with the number of the argument, innermost first."""
    macro = source.macro_at(offset)
    start = max(macro.body_start if macro else 0, offset - REACH)
    depth = argument = 0
    for found in reversed(list(re.compile(r"[(),]").finditer(source.code, start, offset))):
        depth += (found[0] == ")") - (found[0] == "(")
        argument += found[0] == "," and not depth
        if depth < 0:
            words = TOKEN.findall(source.code[max(start, found.start() - 120) : found.start()])
            yield "".join(words[-1:]), argument
            depth = argument = 0


def _statement_head(source: Source, offset: int) -> list[str]:
    macro = source.macro_at(offset)
    start = max(macro.body_start if macro else 0, offset - 400)
    text = source.code[start:offset]
    text = text[max(map(text.rfind, ";{}")) + 1 :]
    if not macro and "#" in text:
        text = text[text.rfind("#") :].partition("\n")[2]
    return TOKEN.findall(text)
