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
    crowd: int = 0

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
    shapes = _shapes(problem)
    choice = shapes[len(shapes) > 1 and shapes[1].groups >= 8]
    rows = problem.out.rows * -(-problem.x.width // (choice.pack * choice.repeat))
    if problem.is_uneven:
        choice = _with_lanes(choice, 16 if problem.x.width == 1 else max(2, 16 / choice.groups))
        return choice._replace(crowd=32 * choice.lanes)
    # Enough lanes to read a row in whole cache lines, and more while the GPU has idle threads.
    busy = problem.mean / 3 / choice.groups
    return _with_lanes(choice, max(busy, min(problem.mean / 2, problem.threads / 2 / max(rows, 1))))


def has_slow_row(problem: Problem) -> bool:
    """Whether one block would spend longer on the longest row than the GPU on all the rest."""
    plain = plain_native(problem)
    steps = problem.longest * plain.groups / 256
    return problem.is_uneven and steps > 48 + 4 * _waves(problem)


def prefers_library(problem: Problem) -> bool:
    """Whether cuSPARSE, which balances rows as it goes, is likely to beat the plain kernel."""
    if problem.x.width == 1 and _waves(problem) > (8 if problem.is_uneven else 32):
        return problem.is_uneven or problem.mean > 8
    is_wide = problem.x.width * problem.element.size > 64
    return has_slow_row(problem) or (problem.is_uneven and is_wide and _waves(problem) > 6)


def native_candidates(problem: Problem, deterministic: bool) -> list[Native]:
    """The kernels to time first, the most promising at the front."""
    every = _all_native(problem)
    if deterministic:
        # Sums depend on lanes, split and crowd alone. The matrix fixes these, and not a clock.
        split = 128 if problem.is_uneven else 0
        lanes = 4 if problem.mean > 128 and not split else 1
        fixed = (choice._replace(split=split, lanes=lanes, crowd=0) for choice in every)
        every = (choice for choice in fixed if choice.storage == "csr" or lanes == 1)
    return list(dict.fromkeys(every))


def neighbours(problem: Problem, best: Native, deterministic: bool) -> list[Native]:
    """Small changes to the fastest kernel so far."""
    unrolls = (2, 4, 8) if best.repeat < 4 and best.storage != "grouped" else (1, 2, 4)
    found = [best._replace(unroll=unroll) for unroll in unrolls]
    if not deterministic:
        if best.storage in ("csr", "grouped"):
            found += [_with_lanes(best, best.lanes * factor) for factor in (2, 0.5)]
        if best.split:
            found += [
                best._replace(split=n) for n in (best.split // 2, best.split * 2) if 8 <= n <= 4096
            ]
    return found


def _waves(problem: Problem) -> float:
    """How many loads of x each of the GPU's threads would make."""
    return problem.nnz * -(-problem.x.width * problem.element.size // 16) / problem.threads


def _all_native(problem: Problem) -> Iterator[Native]:
    yield plain_native(problem)
    shapes = _shapes(problem)
    narrow = [shape for shape in shapes if shape.groups <= 8]
    if problem.is_uneven:
        is_small = problem.nnz < 4 * problem.threads
        split = 32 if is_small else 128
        if is_small:  # One launch costs less than two, even with most lanes idle.
            for shape in narrow:
                yield _with_lanes(shape._replace(crowd=512), 32)
        yield from (shape._replace(storage="sliced", split=split) for shape in narrow[:2])
        for shape in shapes:
            yield _with_lanes(shape._replace(split=split), (16 if is_small else 8) / shape.groups)
    else:
        for storage in ("diagonal", "sliced"):
            yield from (shape._replace(storage=storage) for shape in narrow)
        lanes = min(problem.mean / 4, 8) if problem.x.width == 1 else 1
        for shape in shapes[:4]:
            yield _with_lanes(shape._replace(storage="grouped", unroll=2), lanes)
        yield from shapes


def _shapes(problem: Problem) -> list[Native]:
    """The ways to spread the columns of the result over threads, the widest spread first."""
    x, out, size = problem.x, problem.out, problem.element.size
    base = Native(unroll=problem.longest if 0 < problem.longest <= 6 else 4)
    if x.width == 1:
        return [base]
    if not x.is_row_major:
        return [base._replace(repeat=n) for n in sorted({min(x.width, 4), min(x.width, 8)})]
    pack = problem.alignment // size if x.column_stride == out.column_stride == 1 else 1
    while any(count % pack for count in (x.width, x.row_stride, out.row_stride)):
        pack //= 2
    packs = x.width // pack
    repeats = (1, 2, 4) if pack * size == 16 else (1, 2, 3, 4, packs if packs <= 8 else 5)
    by_groups = {min(-(-packs // n), 64): n for n in sorted(repeats, reverse=True) if n <= packs}
    shapes = [
        base._replace(pack=pack, repeat=n, groups=g)
        for g, n in sorted(by_groups.items(), reverse=True)
    ]
    for tile_bytes in (128, 64):  # A narrow tile of x may fit the cache when all of x does not.
        groups = tile_bytes // (pack * size)
        if (
            groups < packs
            and x.rows * tile_bytes < problem.cache_bytes < 2 * x.rows * x.width * size
        ):
            shapes.append(base._replace(pack=pack, groups=groups))
    return shapes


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
    if dense.is_row_major:
        return dense.column_stride == 1 and dense.row_stride >= dense.width
    return dense.row_stride == 1 and dense.column_stride >= dense.rows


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
        "mixed_order": problem.x.is_row_major != problem.out.is_row_major and not choice.tile,
        "deterministic": deterministic,
    }
    met = (
        bug for bug in library.known_bugs(api.version_info) if bug.is_met_by(choice.function, call)
    )
    return next((f"known bug {bug.id}: {bug.trigger}" for bug in met), None)
