"""The cache's place, and writes that other processes see whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from compatgen.errors import CompatgenError


def cache_folder() -> Path:
    """Where fetched headers and compiled kernels are kept."""
    import platformdirs

    return Path(os.environ.get("COMPATGEN_CACHE") or platformdirs.user_cache_dir("compatgen"))


def holds(path: Path, content: bytes) -> bool:
    """Whether the file exists with exactly this content."""
    return path.is_file() and path.read_bytes() == content


def write_if_changed(path: Path, content: bytes) -> bool:
    """Replace the file atomically. Return False, and touch nothing, when it is up to date."""
    if holds(path, content):
        return False
    with staged(path) as draft:
        draft.write_bytes(content)
    return True


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a name at which to build a file or a folder; move it to `path` on success."""
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(path)
    except OSError as error:
        raise CompatgenError(
            f"cannot write {path}: {error.strerror or error}; "
            "free some space or choose a folder that you can write to"
        ) from error
    finally:
        if os.path.isdir(draft):
            shutil.rmtree(draft)
        elif os.path.lexists(draft):
            draft.unlink()
