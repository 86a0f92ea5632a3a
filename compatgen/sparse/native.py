"""Bind the native kernels to a matrix and a kind of product."""

from compatgen.sparse.arrays import Dense
from compatgen.sparse.choices import Native, Problem
from compatgen.sparse.driver import Buffer, Device
from compatgen.sparse.elements import Element
from compatgen.sparse.launch import BLOCK, Grid, Module, Run, per_stream
from compatgen.sparse.matrices import Stored
from compatgen.sparse.storage import GROUP_ROWS, Items, Packed


def product_defines(
    matrix: Stored, problem: Problem, choice: Native, borrowed: bool = False
) -> dict[str, object]:
    """The macros of product.cu."""
    matrix_bytes = matrix.nnz * (matrix.element.size + 2)
    return {
        **matrix.defines,
        "STORAGE": choice.storage,
        "SPLIT": bool(choice.split),
        "LANES": choice.lanes,
        "PACK": choice.pack,
        "REPEAT": choice.repeat,
        "UNROLL": choice.unroll,
        "ROWS": GROUP_ROWS if choice.storage == "grouped" else 1,
        "CROWD": choice.crowd,
        "VECTOR": problem.x.width == 1,
        "STRIDE": "int" if abs(problem.x.row_stride) < 2**31 else "i64",
        "ONCE": choice.storage != "csr" and matrix_bytes > problem.cache_bytes,
        "BORROWED": borrowed,
        "BLOCK_ROWS": matrix.block[0],
        "BLOCK_COLUMNS": matrix.block[1],
    }


def on_rows(matrix: Stored, problem: Problem, choice: Native) -> Run:
    """The product on a caller's own CSR or BSR arrays."""
    module = Module(matrix.device, "product", product_defines(matrix, problem, choice, True))
    step = 4 if matrix.offset_type == "int32" else 8
    pointers = 0, matrix.majors, matrix.majors + step, matrix.minors, matrix.values, 0
    fields = (*pointers, *_sizes(matrix, problem, matrix.rows))
    return module.bind("product", _grid(matrix.rows, problem, choice), fields)


def on_items(items: Items, packed: Packed | None, problem: Problem, choice: Native) -> Run:
    """The product on a plan's own storage."""
    matrix, width = items.matrix, problem.x.width
    defines = product_defines(matrix, problem, choice)
    pointers = items.starts, items.stops, matrix.minors, matrix.values
    count = items.count
    if packed:
        defines["INDEX"], pointers, count = packed.index_type, packed.pointers, packed.count
    module = Module(matrix.device, "product", defines)
    fields = (*pointers, items.targets, *_sizes(matrix, problem, count))
    grid = _grid(count, problem, choice)
    if not items.cut:
        return module.bind("product", grid, (0, *fields), keep=(items, packed))

    def make() -> Run:
        partials = Buffer(matrix.device, items.slots * width * matrix.element.sum.size)
        multiply = module.bind(
            "product", grid, (partials.pointer, *fields), (items, packed, partials)
        )
        cut = (
            partials.pointer,
            items.cut_rows,
            items.first_slots,
            *problem.out.strides,
            items.cut,
            width,
        )
        return in_turn(multiply, module.bind("gather", Grid.of(items.cut * width * 32), cut))

    return per_stream(matrix.device, make)


def by_scatter(matrix: Stored, problem: Problem) -> Run:
    """The product on a caller's own arrays in any order, by atomic additions."""
    device, element, x, out = matrix.device, matrix.element, problem.x, problem.out

    def onto(sums: Dense) -> Run:
        aligned = problem.alignment == 16 and not (x.width | sums.row_stride) % 4
        pack = 4 if aligned and sums.column_stride == 1 and element.sum.size == 4 else 1
        packs = x.width // pack
        across = min(packs, 32 // pack)
        height = BLOCK // across
        grid = Grid(-(-matrix.nnz // (across * height)), -(-packs // across), across, height)
        fields = (*matrix.fields, *x.strides, *sums.strides, matrix.nnz, x.width, pack)
        scale = blend(device, element.sum, sums, element.sum, sums)
        add = matrix.kernels().bind("scatter", grid, fields)

        def run(x: int, out: int, alpha: complex, beta: complex, stream: int) -> None:
            scale(0, out, 0, beta, stream)
            add(x, out, alpha, 0, stream)

        return run

    def through_wider_sums() -> Run:
        layout = Dense.packed(out.rows, out.width)
        sums = Buffer(device, out.rows * out.width * element.sum.size)
        multiply, finish = onto(layout), blend(device, element.sum, layout, element, out)

        def run(x: int, out: int, alpha: complex, beta: complex, stream: int) -> None:
            multiply(x, sums.pointer, 1, 0, stream)
            finish(sums.pointer, out, alpha, beta, stream)

        return run

    return onto(out) if element == element.sum else per_stream(device, through_wider_sums)


def blend(device: Device, source: Element, x: Dense, target: Element, out: Dense) -> Run:
    """`out = alpha * x + beta * out`, between layouts and types. A null `x` stands for zeros."""
    if not (out.rows and out.width):
        return in_turn()
    defines = {**source.defines, "SOURCE": source.kernel_name, "TARGET": target.kernel_name}
    fields = *x.strides, *out.strides, out.rows, out.width
    return Module(device, "blend", defines).bind("blend", Grid.of(out.rows * out.width), fields)


def on_nothing(device: Device, problem: Problem) -> Run:
    """The product with a matrix that has no entries."""
    scale = blend(device, problem.element, problem.out, problem.element, problem.out)
    return lambda x, out, alpha, beta, stream: scale(0, out, 0, beta, stream)


def in_turn(*steps: Run) -> Run:
    """Several kernels with the same operands."""

    def run(x: int, out: int, alpha: complex, beta: complex, stream: int) -> None:
        for step in steps:
            step(x, out, alpha, beta, stream)

    return run


def _sizes(matrix: Stored, problem: Problem, items: int) -> tuple[int, ...]:
    x, out = problem.x, problem.out
    return *x.strides, *out.strides, items, x.width, matrix.rows, matrix.columns, matrix.blocks


def _grid(items: int, problem: Problem, choice: Native) -> Grid:
    across = choice.lanes * choice.groups
    threads = BLOCK if items * across > problem.threads // 4 else BLOCK // 2
    height = max(1, threads // across)
    tiles = -(-problem.x.width // (choice.groups * choice.pack * choice.repeat))
    return Grid(-(-items // height), tiles, across, height)
