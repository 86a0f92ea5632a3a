"""What goes into the C headers."""

from collections.abc import Iterator
from typing import Any

from compatgen.dataset import bugs, guards, labels, masks
from compatgen.dataset.catalog import Dataset
from compatgen.dataset.library import Library
from compatgen.dataset.selection import Selection
from compatgen.dataset.symbol import Symbol
from compatgen.emit.scope import admitted

Page = tuple[str, str, dict[str, Any]]  # path, template, context


def pages(selection: Selection) -> Iterator[Page]:
    """Each header, with what its template lays out."""
    data = selection.data
    folder = "include/compatgen"
    testable, bug_ids = [], []
    for library in data.libraries:
        groups = _groups(data, library)
        testable += [name for group in groups for name in group["names"]]
        known = list(_bugs(data, library))
        bug_ids += [bug["id"] for bug in known]
        limit = _limit(selection, library)
        context = {"library": library, "groups": groups, "bugs": known, "limit": limit}
        yield f"{folder}/detail/{library.key}_names.h", "names.h.j2", context
        for header in library.spec.includes:
            yield f"{folder}/{header}", "compat.h.j2", _compat(data, library, header)
    yield f"{folder}/detail/common.h", "common.h.j2", {}
    yield f"{folder}/no_cuda.h", "no_cuda.h.j2", {"names": sorted(testable), "bugs": bug_ids}
    yield f"{folder}/sparse.hpp", "sparse.hpp.j2", {}


def _groups(data: Dataset, library: Library) -> list[dict[str, Any]]:
    """The names that share a guard, so that the preprocessor evaluates each guard once."""
    groups: dict[str, dict[str, Any]] = {}
    headers = (*library.spec.headers, library.spec.version_header)
    for symbol in sorted(library, key=lambda each: (masks.first(each.present), each.name)):
        if symbol.header in headers:
            guard = guards.guard(symbol).expression
            if guard not in groups:
                where = labels.of_both(data, library, symbol.present, open_ended=True)
                flag = f"COMPATGEN_{library.key.upper()}_GUARD_{len(groups)}"
                groups[guard] = {"guard": guard, "where": where, "flag": flag, "names": []}
            groups[guard]["names"].append(symbol.name)
    return list(groups.values())


def _bugs(data: Dataset, library: Library) -> Iterator[dict[str, str]]:
    for bug in bugs.of_library(data, library):
        guard = guards.expression(library, guards.covering(library, bug.versions(data, library)))
        yield {"id": bug.id, "guard": guard, "what": bug.summary}


def _limit(selection: Selection, library: Library) -> dict[str, str] | None:
    versions = admitted(selection, library)
    if versions == library.everything or not library.spec.includes:
        return None
    versions = guards.covering(library, versions)
    where = labels.of_versions(library, versions, open_ended=True) or "no version"
    return {"guard": guards.expression(library, versions), "where": where}


def _compat(data: Dataset, library: Library, header: str) -> dict[str, Any]:
    spec = library.spec
    others = set(spec.includes) - {header}
    stand_ins = [
        _stand_in(library[name], **entry)
        for name, entry in data.stand_ins.items()
        if name in library and library[name].header not in others
    ]
    stem = header.removesuffix(".h").removesuffix("_v2")
    return {
        "library": library,
        "header": header,
        "stem": stem.lower(),
        "get_property": f"{stem}GetProperty",
        "needs": [data.library(key) for key in spec.needs if data.specs[key].includes],
        "renames": [
            {
                "old": r.old,
                "new": r.new,
                "since": labels.of_both(data, library, _first(library[r.new])),
            }
            for r in data.renames
            if r.library == library.key
        ],
        "stand_ins": stand_ins,
    }


def _first(symbol: Symbol) -> int:
    return symbol.present & -symbol.present


def _stand_in(symbol: Symbol, does: str, like: str) -> dict[str, Any]:
    library = symbol.library
    model = library[like]
    doubtful = library.everything & ~guards.testable(library, symbol.absent)
    doubtful &= ~guards.testable(library, symbol.present)
    context = {
        "name": symbol.name,
        "does": does,
        "like": like,
        "doubtful": guards.expression(library, doubtful) if doubtful else None,
    }
    if does == "name_status":
        members = [
            s.name for s in library if s.kind == "enumerator" and s.track("enum").where(like)
        ]
        return context | {"members": members}
    # A no-op takes the parameters of the call that it prepares, as each version spells them.
    oldest, *later = model.track("prototype").values
    prototypes = [oldest, *(entry for entry in later if entry[0] & ~symbol.present)]
    starts = [0, *(masks.first(versions) for versions, _ in prototypes[1:]), len(library.versions)]
    variants = [
        {"guard": guards.expression(library, masks.span(start, stop)), "parameters": prototype[1:]}
        for start, stop, (_, prototype) in zip(starts, starts[1:], prototypes, strict=False)
    ]
    return context | {"variants": variants}
