"""Load a shared library together with the right copy of what it depends on."""

import ctypes
import filecmp
import glob
import os
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import chain

from . import installations
from .errors import LoadError, NotFoundError
from .installations import Layouts
from .table import Table


def choose(table: Table, layouts: Layouts, path: str | os.PathLike[str] | None) -> str:
    """The file to load: the one named, else the copy already loaded, else the first one found."""
    if sys.platform != "linux":
        raise LoadError(f"{table.title} can be loaded on Linux only")
    variable = f"COMPATGEN_{table.key.upper()}"
    if named := os.fspath(path or os.environ.get(variable, "")):
        named = os.path.expanduser(named)
        if os.path.isfile(named):
            return os.path.abspath(named)
        if found := next(_copies(table.binary, _folders_of(layouts, named)), None):
            return found
        origin = "" if path else f" (from {variable})"
        raise LoadError(f"{named}{origin} is not {table.title}; name its lib{table.binary}.so file")
    if found := next(
        chain(loaded(table.binary), _copies(table.binary, _search_path(layouts))), None
    ):
        return found
    raise NotFoundError(f"found no {table.title}; install it, or set {variable} to its file")


def load(table: Table, layouts: Layouts, path: str) -> ctypes.CDLL:
    """Load a file. Dependencies are shared by soname and the first copy wins, so check that one."""
    copies = loaded(table.binary)
    own = rival = None
    if table.companion:
        prefix = os.path.dirname(os.path.dirname(path))
        beside = [os.path.dirname(path), *_folders_of(layouts, prefix)]
        own = next(_copies(table.companion, beside), None)
        rival = next((c for c in loaded(table.companion) if _is_rival(c, own)), None)
    clash = (
        f"{path} would bind to {rival}, which is already loaded, and not to its own {own}; "
        "load it first, or use the copy that goes with the loaded one"
    )
    if own and rival and table.companion_is_ours and not filecmp.cmp(own, rival):
        raise LoadError(clash)
    try:
        if own and not rival:
            ctypes.CDLL(own, os.RTLD_LOCAL if table.companion_is_ours else os.RTLD_GLOBAL)
        # Beside another copy, keep this one's calls to its own functions from reaching that one.
        return ctypes.CDLL(path, os.RTLD_DEEPBIND if copies else os.RTLD_LOCAL)
    except OSError as error:
        if rival and (table.companion or "") in str(error):
            raise LoadError(f"{clash} ({error})") from error
        raise LoadError(f"cannot load {path}: {error}; install what it lacks") from error


def loaded(binary: str) -> list[str]:
    """The copies of a library that this process has loaded."""
    with open("/proc/self/maps", "rb") as maps:
        lines = [line for line in maps if f"/lib{binary}.so".encode() in line]
    paths = (os.fsdecode(line.split(maxsplit=5)[5].rstrip(b"\n")) for line in lines)
    return list(dict.fromkeys(filter(os.path.isfile, paths)))


def _is_rival(copy: str, own: str | None) -> bool:
    """Whether a loaded copy is another file under the soname of `own`."""
    if own is None:
        return True
    majors = {tuple(re.findall(r"\.so\.([0-9]+)", os.path.basename(path))) for path in (copy, own)}
    return len(majors) == 1 and not os.path.samefile(copy, own)


def _folders_of(layouts: Layouts, root: str) -> list[str]:
    found = installations.under(layouts, root, "")
    return [os.path.abspath(root), *(d for each in found for d in each.library_dirs)]


def _search_path(layouts: Layouts) -> Iterator[str]:
    found = list(installations.discover(layouts))
    yield from (d for each in found if each.named for d in each.library_dirs)
    yield from filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
    yield from (d for each in found if not each.named for d in each.library_dirs)


def _copies(binary: str, folders: Iterable[str]) -> Iterator[str]:
    for folder in folders:
        matches = glob.glob(os.path.join(glob.escape(folder), f"lib{binary}.so.[0-9]*"))
        yield from sorted(matches, key=installations.natural, reverse=True)
