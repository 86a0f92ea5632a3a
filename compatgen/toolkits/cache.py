"""The unpacked parts of wheels, kept for offline use."""

from __future__ import annotations

import os
import shutil
import threading
import zipfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from compatgen.errors import CompatgenError
from compatgen.files import cache_folder, staged

if TYPE_CHECKING:
    from compatgen.toolkits.index import Index


class Part(NamedTuple):
    """The `include` or the `lib` folder of one wheel."""

    project: str
    version: str
    folder: str = "include"

    @classmethod
    def of(cls, pin: str, folder: str = "include") -> Part:
        """From `project==version`."""
        project, _, version = pin.partition("==")
        return cls(project, version, folder)


class Cache:
    """Anything in the cache is complete. The network's libraries load only on a miss."""

    def __init__(
        self,
        folder: str | os.PathLike[str] | None = None,
        index_url: str | None = None,
        offline: bool = False,
    ) -> None:
        self.folder = Path(folder or cache_folder()).expanduser().absolute()
        self._index_url = index_url
        self._offline = offline
        self._index: Index | None = None
        self._lock = threading.Lock()

    @property
    def index(self) -> Index:
        """The package index."""
        from compatgen.toolkits.index import Index

        with self._lock:
            self._index = self._index or Index(self._index_url)
        return self._index

    def path(self, part: Part) -> Path:
        """Where a part lies once it is fetched."""
        return self.folder / "wheels" / f"{part.project}-{part.version}" / part.folder

    def get(self, parts: Sequence[Part]) -> list[Path]:
        """The folder of each part, fetching those that are missing side by side."""
        missing = [part for part in dict.fromkeys(parts) if not self.path(part).is_dir()]
        if missing and self._offline:
            raise CompatgenError(
                f"{missing[0].project} {missing[0].version} is not in the cache {self.folder}; "
                "run once without --offline"
            )
        if missing:
            from tqdm import tqdm

            pool = ThreadPoolExecutor(8)
            try:
                done = pool.map(self._fetch, missing)
                list(tqdm(done, "fetching", len(missing), False, unit="wheel", disable=None))
            finally:
                pool.shutdown(cancel_futures=True)
        return [self.path(part) for part in parts]

    def build_once(self, target: Path, build: Callable[[Path], object]) -> None:
        """Make a folder of the cache, unless another process has or does."""
        if target.is_dir():
            return
        from filelock import FileLock

        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{target}.lock"):
                if not target.is_dir():
                    with staged(target) as draft:
                        build(draft)
        except OSError as error:
            raise CompatgenError(
                f"cannot write to the cache {self.folder}: {error.strerror}; "
                "name another folder with --cache-dir"
            ) from error

    def _fetch(self, part: Part) -> None:
        binaries = part.folder == "lib"

        def build(draft: Path) -> None:
            wheel = self.index.wheel(part.project, part.version, runnable=binaries)
            self.index.read(wheel, lambda archive: _unpack(archive, part, draft), whole=binaries)

        self.build_once(self.path(part), build)


def _unpack(archive: zipfile.ZipFile, part: Part, destination: Path) -> None:
    """Copy out what lies under the wheel's `include` or `lib`, wherever that folder is."""
    for member in archive.infolist():
        steps = PurePosixPath(member.filename.replace("\\", "/")).parts
        if ".." in steps or steps[0] == "/" or ":" in member.filename:
            raise CompatgenError(
                f"{part.project} {part.version} holds a path that leaves its folder "
                f"({member.filename!r}); use an index that you trust"
            )
        if part.folder in steps[1:3] and not member.is_dir() and not steps[-1].endswith(".py"):
            target = destination.joinpath(*steps[steps.index(part.folder) + 1 :])
            target.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(member) as source, target.open("wb") as file:
                shutil.copyfileobj(source, file)
    if not destination.is_dir():
        raise CompatgenError(
            f"{part.project} {part.version} has no {part.folder} folder; "
            "name an index that has NVIDIA's wheels with --index-url"
        )
