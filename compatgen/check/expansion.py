"""Expand the macros in an `#if`. A macro with several definitions gives several results."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from compatgen.check import expressions
from compatgen.check.expressions import TOKEN, MalformedError
from compatgen.check.logic import Condition, Logic

MAX_STEPS = 5000


class Definition(NamedTuple):
    """What a macro stands for."""

    parameters: tuple[str, ...] | None
    body: str


# A name's definitions, each under its condition. None: leave the name for the evaluator.
Cases = list[tuple[Condition, Definition | None]]
_Marked = list[tuple[str, frozenset[str]]]  # tokens, each with the macros that it came from

_UNEXPANDED = ("defined", "COMPATGEN_HAS", "COMPATGEN_HAS_BUG", "__has_include")


class Expander:
    """Past MAX_STEPS an expression counts as malformed, which makes it one that cannot be told."""

    def __init__(self, logic: Logic, cases: Callable[[str], Cases]) -> None:
        self._logic, self._cases = logic, cases
        self._steps = 0

    def expand(self, text: str) -> list[tuple[Condition, list[str]]]:
        """Each way in which a text may expand."""
        marked = [(token, frozenset[str]()) for token in TOKEN.findall(text)]
        return [
            (c, [token for token, _ in result])
            for c, result in self._rescan(self._logic.true, marked)
        ]

    def _rescan(self, condition: Condition, tokens: _Marked) -> Iterator[tuple[Condition, _Marked]]:
        pending = [(condition, tokens, 0)]
        while pending:
            condition, tokens, at = pending.pop()
            if at >= len(tokens):
                yield condition, tokens
                continue
            self._steps += 1
            if self._steps > MAX_STEPS or len(tokens) > MAX_STEPS:
                raise MalformedError
            name, hidden = tokens[at]
            is_call = [token for token, _ in tokens[at + 1 : at + 2]] == ["("]
            if name in _UNEXPANDED:
                pending.append(
                    (condition, tokens, _arguments(tokens, at + 1)[1] if is_call else at + 2)
                )
            elif name in hidden or not expressions.is_name(name):
                pending.append((condition, tokens, at + 1))
            else:
                for case, definition in self._cases(name):
                    if not (both := self._logic.both(condition, case)):
                        continue
                    if definition is None or (definition.parameters is not None and not is_call):
                        pending.append((both, tokens, at + 1))
                        continue
                    given, stop = (
                        ([], at + 1)
                        if definition.parameters is None
                        else _arguments(tokens, at + 1)
                    )
                    for further, body in self._substitute(both, definition, given):
                        marked = [(token, marks | hidden | {name}) for token, marks in body]
                        pending.append((further, [*tokens[:at], *marked, *tokens[stop:]], at))

    def _substitute(
        self, condition: Condition, definition: Definition, given: list[_Marked]
    ) -> list[tuple[Condition, _Marked]]:
        parameters = definition.parameters or ()
        bound = dict(zip(parameters, given, strict=False))
        if "..." in bound:
            comma = [(",", frozenset[str]())]
            bound["__VA_ARGS__"] = [
                t for rest in given[len(parameters) - 1 :] for t in comma + rest
            ][1:]
        body = TOKEN.findall(definition.body)
        results: list[tuple[Condition, _Marked]] = [(condition, [])]
        for before, token, after in zip(["", *body], body, [*body[1:], ""], strict=False):
            piece = bound.get(token, [(token, frozenset())])
            if token == "##":
                continue
            if before == "##":
                results = [(c, _paste(done, piece)) for c, done in results]
            elif token in bound and after != "##":
                results = [(d, done + e) for c, done in results for d, e in self._rescan(c, piece)]
            else:
                results = [(c, done + piece) for c, done in results]
        return results


def _paste(left: _Marked, right: _Marked) -> _Marked:
    if not (left and right):
        return left + right
    return [*left[:-1], (left[-1][0] + right[0][0], frozenset()), *right[1:]]


def _arguments(tokens: _Marked, opening: int) -> tuple[list[_Marked], int]:
    listed, stop = expressions.arguments([token for token, _ in tokens], opening)
    found, start = [], opening + 1
    for argument in listed:
        found.append(tokens[start : start + len(argument)])
        start += len(argument) + 1
    return found, stop
