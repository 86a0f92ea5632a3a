"""The harvested files, opened for change."""

from pathlib import Path
from typing import Any

from compatgen.dataset import history, lint
from compatgen.dataset.catalog import Dataset
from compatgen.dataset.records import Release, Version, numbers, triple
from compatgen.dataset.store import FORMAT, serialise
from compatgen.errors import CompatgenError
from compatgen.files import write_if_changed


class Draft:
    """Each version's facts one by one. `save` folds them back into ranges."""

    def __init__(self, data: Dataset) -> None:
        self._folder = data.store.folder
        self.releases = {release.cuda: release for release in data.releases}
        self.versions = {lib.key: {v.version: v for v in lib.versions} for lib in data.libraries}
        self.snapshots = {lib.key: history.snapshots(lib) for lib in data.libraries}

    def save(self) -> list[str]:
        """Write the files that change, and name them. Data that fails the lint is not written."""
        releases = sorted(self.releases.values(), key=lambda release: numbers(release.cuda))
        documents: dict[str, dict[str, Any]] = {}
        for key, records in self.versions.items():
            versions = _ordered(key, list(records.values()), releases)
            documents[key] = {
                "versions": [_without_defaults(version) for version in versions],
                "symbols": history.ranges(versions, self.snapshots[key]),
            }
        # Releases go last, so that an interrupted run leaves none that names an unknown version.
        documents["releases"] = {"releases": [_without_defaults(release) for release in releases]}

        trial = Dataset(self._folder)
        files = {
            trial.store.path("harvested", name): {"format": FORMAT, **document}
            for name, document in documents.items()
        }
        trial.store.documents.update(files)
        if problems := lint.problems(trial):
            raise CompatgenError(
                f"nothing was written, since the result is inconsistent: {problems[0]}; "
                "mend the curated files, then run again"
            )
        return [path for path in files if write_if_changed(Path(path), serialise(files[path]))]


def _ordered(key: str, versions: list[Version], releases: list[Release]) -> list[Version]:
    """Build numbers are not ordered, so builds of one version go by release where they can."""
    shipped = {r.components.get(key): i for i, r in reversed(list(enumerate(releases)))}
    unshipped = {triple(v.version) for v in versions if v.version not in shipped}

    def place(version: Version) -> tuple[tuple[int, ...], tuple[int, ...]]:
        series = triple(version.version)
        return series, numbers(version.version) if series in unshipped else (
            shipped[version.version],
        )

    return sorted(versions, key=place)


def _without_defaults(record: Version | Release) -> dict[str, Any]:
    return {field: value for field, value in record._asdict().items() if value}
