"""What one library's real headers declare."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from compatgen.dataset import version_macros
from compatgen.dataset.history import Snapshot
from compatgen.dataset.records import LibrarySpec
from compatgen.errors import CompatgenError
from compatgen.toolkits import declarations, macros
from compatgen.toolkits.translation import PRELUDE, translate

MAX_HEADER_BYTES = 16 << 20
_SHARED_TYPES = "library_types.h"


class Parsed(NamedTuple):
    """The API in a library's headers. Headers before CUDA 10.1 do not state their version."""

    version: str | None
    macro: int | None
    symbols: Snapshot
    paths: list[Path]


def locate(name: str, include_dirs: Sequence[Path]) -> Path | None:
    """The file that `#include <name>` would find."""
    return next((d / name for d in include_dirs if (d / name).is_file()), None)


def present(spec: LibrarySpec, include_dirs: Sequence[Path]) -> bool:
    """Whether the folders hold the library's main header and the one that states its version."""
    return all(locate(name, include_dirs) for name in (spec.headers[0], spec.version_header))


def parse(spec: LibrarySpec, include_dirs: Sequence[Path], flags: Sequence[str] = ()) -> Parsed:
    """Read a library's declarations from the first folders that hold its headers."""
    paths = [path for name in spec.headers if (path := locate(name, include_dirs))]
    shared = locate(_SHARED_TYPES, include_dirs)
    contents = {path: _read(path) for path in (*paths, shared) if path}
    texts = {path.name: contents[path].decode("latin-1") for path in paths}
    candidates = macros.definitions(texts)
    main = "".join(f'#include "{name}"\n' for name in texts) + macros.probes(candidates)
    unit = translate(contents, main, [*flags, *(f"-idirafter{d}" for d in include_dirs)])

    foreign = {PRELUDE.name, _SHARED_TYPES} - set(texts)
    symbols: Snapshot = {}
    for file, cursor in declarations.top_level(unit.cursor):
        for name, facts in () if file in foreign else declarations.declared(cursor):
            if name.startswith(macros.PROBE):
                name = name.removeprefix(macros.PROBE)
                symbols.setdefault(name, macros.facts(candidates[name], facts["value"]))
            else:  # The first declaration wins over a C++ overload that follows it.
                symbols.setdefault(
                    name, {"header": file if file in texts else paths[0].name} | facts
                )
    _name_enums_by_typedef(symbols)
    for text in texts.values() if spec.deprecates_in_comments else ():
        for name in symbols.keys() & macros.deprecated_in_comments(text):
            symbols[name]["deprecated"] = True

    stated = [symbols.pop(name, {}).get("value") for name in version_macros.names(spec)]
    if not spec.version_parts:
        return Parsed(None, _macro_in_text(spec, include_dirs), symbols, paths)
    parts = [str(part) for part in stated[len(spec.version_macros) :] if part is not None]
    return Parsed(".".join(parts) if len(parts) >= 3 else None, stated[0], symbols, paths)


def _name_enums_by_typedef(symbols: Snapshot) -> None:
    """Replace an enum's tag with its typedef; drop the name of an enum that has neither."""
    for facts in symbols.values():
        if "enum" in facts:
            enum = facts.pop("enum")
            if enum in symbols:
                facts["enum"] = symbols[enum].get("alias", enum)


def _macro_in_text(spec: LibrarySpec, include_dirs: Sequence[Path]) -> int | None:
    """The runtime's version, from a header that is too entangled to parse alone."""
    header = locate(spec.version_header, include_dirs)
    pattern = rb"#\s*define\s+%s\s+(\d+)" % spec.version_macros[0].encode()
    found = header and re.search(pattern, _read(header))
    return int(found[1]) if found else None


def _read(path: Path) -> bytes:
    if path.stat().st_size > MAX_HEADER_BYTES:
        raise CompatgenError(
            f"{path} is over the limit of {MAX_HEADER_BYTES >> 20} MiB for a header; "
            "check that it is the vendor's file"
        )
    return path.read_bytes()
