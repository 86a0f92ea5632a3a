"""Names as people type them: in any case, and with or without their prefix."""

import re
from collections.abc import Collection

from compatgen.dataset.catalog import Dataset
from compatgen.dataset.symbol import Symbol
from compatgen.errors import CompatgenError

MAX_LENGTH = 200


def find(data: Dataset, text: str, prefer: Collection[str] = ()) -> Symbol:
    """The one symbol that a text means. The libraries in `prefer` settle a tie."""
    if len(text) > MAX_LENGTH:
        raise CompatgenError(f"a name is limited to {MAX_LENGTH} characters; shorten it")
    typed = text.strip().strip("`'\"\u2018\u2019").removesuffix("()")
    if symbol := data.symbol(typed):
        return symbol
    prefixes = sorted((p for spec in data.specs.values() for p in spec.prefixes), reverse=True)
    prefix = re.compile(f"^(?:{'|'.join(prefixes)})_?", re.IGNORECASE)
    owners = {name: library for library in data.libraries for name in library.names}
    short = {name: prefix.sub("", name) for name in owners}
    lowered = typed.lower()
    matches = (
        [name for name in owners if name.lower() == lowered]
        or [name for name in owners if short[name] == typed]
        or [name for name in owners if short[name].lower() == lowered]
    )
    matches = [name for name in matches if owners[name].key in prefer] or matches
    if len(matches) == 1:
        return owners[matches[0]][matches[0]]
    if matches:
        raise CompatgenError(f"{typed!r} is ambiguous; write one of {', '.join(matches)}")

    import difflib

    forms = {(name if prefix.match(typed) else short[name]).lower(): name for name in owners}
    near = [forms[form] for form in difflib.get_close_matches(lowered, forms, cutoff=0.75)]
    remedy = f"did you mean {' or '.join(near)}?" if near else "check the spelling"
    raise CompatgenError(f"no known version of any library has the name {typed!r}; {remedy}")
