"""Which kernels could compute a product. Nothing here needs a GPU."""

from collections.abc import Iterator
from typing import NamedTuple

from compatgen.sparse import library
from compatgen.sparse.arrays import Dense
from compatgen.sparse.elements import Element
from compatgen_bindings import cusparse

BACKENDS = ("auto", "native", "cusparse")
WIDEST_TILE = 1 << 19
_DETERMINISTIC = ("CUSPARSE_SPMV_CSR_ALG2", "CUSPARSE_SPMM_CSR_ALG3")


class Problem(NamedTuple):
    """One kind of product on one GPU. `alignment` is that of x and out, up to 16 bytes."""

    element: Element
    nnz: int
    longest: int
    x: Dense
    out: Dense
    alignment: int
    threads: int
    cache_bytes: int

    @property
    def mean(self) -> float:
        """The mean number of entries in a row."""
        return self.nnz / max(self.out.rows, 1)

    @property
    def is_uneven(self) -> bool:
        """Whether a few rows are far longer than the rest."""
        return self.longest > 4 * self.mean + 32

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing to multiply."""
        return not (self.nnz and self.x.width)


class Native(NamedTuple):
    """A build of product.cu, whose opening comment explains the fields."""

    storage: str = "csr"
    split: int = 0
    lanes: int = 1
    pack: int = 1
    repeat: int = 1
    groups: int = 1
    unroll: int = 4

    def __str__(self) -> str:
        plain = Native()
        settings = (
            f"{k}={v}"
            for k, v in self._asdict().items()
            if k != "storage" and v != getattr(plain, k)
        )
        return " ".join(["native", self.storage, *settings])


class Vendor(NamedTuple):
    """A cuSPARSE algorithm. With `tile`, it runs on clean copies of that many columns at a time."""

    algorithm: str
    tile: int = 0

    @property
    def function(self) -> str:
        """The call that takes the algorithm."""
        return "cusparseSpMV" if "_SPMV_" in self.algorithm else "cusparseSpMM"

    def __str__(self) -> str:
        return self.algorithm + (f" on copies of {self.tile} columns" if self.tile else "")


def check_backend(backend: str) -> None:
    """Refuse a backend that does not exist."""
    if backend not in BACKENDS:
        raise ValueError(f"there is no backend {backend!r}; choose from {', '.join(BACKENDS)}")


def plain_native(problem: Problem) -> Native:
    """A good kernel for CSR as it stands, chosen without measuring."""
    x, rows = problem.x, problem.out.rows
    if x.width == 1:
        choice = Native()
        lanes = problem.mean / (4 if rows * problem.mean > 4 * problem.threads else 1.5)
    else:
        choice = _across_columns(problem)
        tiles = -(-x.width // (choice.pack * choice.repeat))
        lanes = min(problem.mean / 4, problem.threads / 4 / max(rows * tiles, 1))
    if problem.is_uneven:
        lanes = max(lanes, min(problem.longest / 16, 2 * problem.threads / (rows * choice.groups)))
    return _with_lanes(choice, lanes)


def has_slow_row(problem: Problem) -> bool:
    """Whether the longest row alone would take the plain kernel longer than all the rest."""
    steps = problem.longest / plain_native(problem).lanes
    work = problem.nnz * -(-problem.x.width * problem.element.size // 16) / problem.threads
    return problem.is_uneven and steps > 48 + 4 * work


def prefers_library(problem: Problem) -> bool:
    """Whether cuSPARSE, which balances uneven rows as it goes, beats the plain kernel."""
    return has_slow_row(problem) or (problem.x.width == 1 and problem.nnz > 32 * problem.threads)


def native_candidates(problem: Problem, deterministic: bool) -> list[Native]:
    """The kernels worth timing, the most promising first."""
    if deterministic:
        # Sums depend on lanes and split alone. These are fixed by the matrix, not by a clock.
        split = 128 if problem.is_uneven else 0
        lanes = 32 if problem.mean > 128 and not split else 1
        every = (_with_lanes(c._replace(split=split), lanes) for c in _all_native(problem))
        return [c for c in dict.fromkeys(every) if c.storage == "csr" or c.lanes == 1]
    return list(dict.fromkeys(_all_native(problem)))


def _all_native(problem: Problem) -> Iterator[Native]:
    plain = plain_native(problem)
    yield plain
    if problem.is_empty:
        return
    width, row_bytes = problem.x.width, problem.x.width * problem.element.size
    single = plain._replace(lanes=1)
    shapes = [single]
    if width > 1 and problem.x.is_row_major:
        packs = -(-width // plain.pack)
        for repeat in (2, 4) if plain.pack == 1 else (2,):
            if packs >= repeat:
                shapes.append(single._replace(repeat=repeat, groups=min(-(-packs // repeat), 64)))
        for tile_bytes in (128, 64):  # A narrow tile of x may fit the cache when all of x does not.
            tile = tile_bytes // (plain.pack * problem.element.size)
            fits = (
                problem.x.rows * tile_bytes < problem.cache_bytes < 2 * problem.x.rows * row_bytes
            )
            if fits and tile < plain.groups:
                shapes.append(single._replace(groups=tile))
    narrow = row_bytes <= 64 or not problem.x.is_row_major
    if problem.is_uneven:
        for split in (32, 128) if problem.nnz < 32 * problem.threads else (128, 512):
            yield from (shape._replace(split=split) for shape in shapes if width > 1)
            if narrow:
                yield single._replace(storage="sliced", split=split, unroll=8 if width == 1 else 4)
        yield _with_lanes(single._replace(split=1024), 32 / plain.groups)
    else:
        for storage in ("diagonal", "sliced") if narrow else ():
            yield from (shape._replace(storage=storage) for shape in shapes)
            yield single._replace(storage=storage, unroll=8)
        yield from shapes
        yield single._replace(unroll=8)
    yield from (_with_lanes(plain, plain.lanes * factor) for factor in (2, 0.5, 4))


def _across_columns(problem: Problem) -> Native:
    x, out = problem.x, problem.out
    if not x.is_row_major:
        return Native(repeat=min(x.width, 4))
    pack = (
        problem.alignment // problem.element.size
        if x.column_stride == out.column_stride == 1
        else 1
    )
    while any(count % pack for count in (x.width, x.row_stride, out.row_stride)):
        pack //= 2
    return Native(pack=pack, groups=min(x.width // pack, 64))


def _with_lanes(choice: Native, wanted: float) -> Native:
    """The largest power of two up to `wanted` that fits a warp and, with the groups, a block."""
    lanes = max(1, int(min(wanted, 32, 256 // choice.groups)))
    return choice._replace(lanes=1 << lanes.bit_length() - 1)


def vendor_candidates(
    problem: Problem, api: cusparse.Api, deterministic: bool, forced: bool
) -> dict[Vendor, str | None]:
    """cuSPARSE's algorithms, each with the reason that rules it out, if there is one.

    When cuSPARSE is forced, algorithms on clean copies follow, for use if none before them works.
    """
    vector = ["CUSPARSE_SPMV_CSR_ALG1", "CUSPARSE_SPMV_CSR_ALG2"]
    matrix = [
        f"CUSPARSE_SPMM_CSR_ALG{n}" for n in ((2, 3, 1) if problem.x.is_row_major else (1, 3, 2))
    ]
    width = problem.x.width
    every = [Vendor(name) for name in (vector if width == 1 else matrix)]
    if forced:
        every += [Vendor(name, min(width, WIDEST_TILE)) for name in matrix if width > 1]
        every += [Vendor(name, 1) for name in vector]
    return {each: _objection(each, problem, api, deterministic, forced) for each in every}


def is_library_layout(dense: Dense) -> bool:
    """Whether a cuSPARSE descriptor can describe the array."""
    if dense.width == 1:
        return dense.row_stride == 1
    by_rows = dense.column_stride == 1 and dense.row_stride >= dense.width
    return by_rows or (dense.row_stride == 1 and dense.column_stride >= dense.rows)


def _objection(
    choice: Vendor, problem: Problem, api: cusparse.Api, deterministic: bool, forced: bool
) -> str | None:
    if not (hasattr(api, choice.algorithm) and api.has(choice.function)):
        return f"not in cuSPARSE {api.version}"
    if deterministic and not forced:
        return "choosing by time would change the bits from one process to the next"
    if deterministic and choice.algorithm not in _DETERMINISTIC:
        return "not deterministic"
    if not choice.tile and not (is_library_layout(problem.x) and is_library_layout(problem.out)):
        return "cuSPARSE cannot describe these strides"
    call = {
        "algorithm": choice.algorithm,
        "format": "csr",
        "rows": problem.out.rows,
        "nnz": problem.nnz,
        "width": choice.tile or problem.x.width,
        "empty": problem.is_empty,
        "one_line": 1 in (problem.out.rows, problem.x.rows),
        "misaligned": problem.alignment < 16 and not choice.tile,
        "mixed_precision": problem.element != problem.element.sum and not choice.tile,
        "deterministic": deterministic,
    }
    met = (
        bug for bug in library.known_bugs(api.version_info) if bug.is_met_by(choice.function, call)
    )
    return next((f"known bug {bug.id}: {bug.trigger}" for bug in met), None)
