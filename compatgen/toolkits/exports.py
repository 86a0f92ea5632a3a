"""Which functions a library exports, from its binaries' tables of dynamic names."""

import re
import zipfile
from pathlib import PurePosixPath

from compatgen.dataset.history import Snapshot
from compatgen.dataset.records import LibrarySpec

# The linker puts the table near the start, long before any GPU code. Some wheels' tools move it.
_HEAD_BYTES = 1 << 20
_STRING_TABLE = re.compile(rb"(?<=\0)(?:[!-~]+\0){20,}")


def from_wheel(archive: zipfile.ZipFile, spec: LibrarySpec) -> bytes | None:
    """The joined tables of the library's binaries; None unless each is near its file's start."""
    tables = []
    for binary in spec.binaries:
        soname = f"lib{binary}.so"
        members = [n for n in archive.namelist() if PurePosixPath(n).name.startswith(soname)]
        if not members:
            return None
        with archive.open(members[0]) as file:
            candidates = _STRING_TABLE.findall(file.read(_HEAD_BYTES))
        table = next((t for t in candidates if soname.encode() in t and b"GLIBC_" in t), None)
        if table is None:
            return None
        tables.append(table)
    return b"".join(tables)


def mark_unexported(symbols: Snapshot, table: bytes) -> None:
    """Mark each function that a table lacks. A name may be stored as the tail of a longer one."""
    for name, facts in symbols.items():
        if (
            facts["kind"] == "function"
            and "inline" not in facts
            and f"{name}\0".encode() not in table
        ):
            facts["unexported"] = True
