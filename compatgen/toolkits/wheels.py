"""Which wheels make up a release."""

from compatgen.dataset import masks
from compatgen.dataset.catalog import Dataset
from compatgen.dataset.records import numbers
from compatgen.dataset.typed_versions import pick_releases


def project(data: Dataset, component: str, major: int) -> str | None:
    """A component's project on the index. A name holds until a later major gives another."""
    names: dict[str, str] = data.store.curated("wheels")["projects"][component]
    since = max((int(key) for key in names if int(key) <= major), default=None)
    return None if since is None else names[str(since)].format(major=major)


def pin(data: Dataset, release: int, component: str) -> str | None:
    """`project==version` for a component of the release at a position, if it has a wheel."""
    record = data.releases[release]
    version = record.components.get(component)
    for entry in data.store.curated("wheels")["substitutes"]:
        if (
            entry["component"] == component
            and pick_releases(data, entry["cuda"]).mask >> release & 1
        ):
            version = entry["version"]
    name = project(data, component, numbers(record.cuda)[0])
    return f"{name}=={version}" if name and version else None


def obtainable(data: Dataset) -> int:
    """The releases whose headers are published as wheels."""
    runtime = data.library("cudart")
    published = masks.of(i for i, version in enumerate(runtime.versions) if version.wheels)
    return data.releases_with(runtime, published)
