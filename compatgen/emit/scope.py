"""Which versions the generated files admit."""

from compatgen.dataset import masks
from compatgen.dataset.library import Library
from compatgen.dataset.selection import Selection


def admitted(selection: Selection, library: Library) -> int:
    """One unbroken run of versions, from the oldest selected to the last patch of the newest."""
    if "cuda" not in selection.asked and library.key not in selection.named:
        return library.everything
    versions = selection.versions(library)
    if not versions:
        return 0
    stop = masks.last(versions) + 1
    if library.key not in selection.named:
        data = selection.data
        shipped = data.versions_in(library, masks.span(0, len(data.releases)))
        later = shipped >> stop
        stop = stop + masks.first(later) if later else len(library.versions)
    run = masks.span(masks.first(versions), stop)
    return masks.union(builds for builds in library.by_triple.values() if builds & run)
