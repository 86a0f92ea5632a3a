"""The forms in which a plan keeps its own copy of a matrix. All work runs on the set-up stream."""

from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from compatgen.sparse import library
from compatgen.sparse.driver import Buffer
from compatgen.sparse.launch import Module
from compatgen.sparse.matrices import Stored

MOST_PADDING = 1.5


class Unsuitable(Exception):
    """A candidate cannot serve this matrix. The message says why."""


class Csr:
    """32-bit CSR. Entries keep their stored order within a row, duplicates included."""

    def __init__(self, source: Stored) -> None:
        device, nnz, size = source.device, source.nnz, source.element.size
        columns, self._values = Buffer(device, 4 * nnz), Buffer(device, size * nnz)
        self._order: Buffer | None = None
        if source.is_by_rows and source.block == (1, 1):
            source.kernels().once("expand", nnz, *source.fields, 0, columns.pointer, 0, nnz)
            self.offsets = device.download(source.majors, source.rows + 1, source.offset_type)
            self.offsets = self.offsets.astype(np.int32, copy=False)
            offsets = device.upload(self.offsets)
        else:
            offsets = self._sort(source, columns)
            self.offsets = device.download(offsets.pointer, source.rows + 1, np.int32)
        self.buffers = [offsets, columns, self._values, *filter(None, [self._order])]
        pointers = offsets.pointer, columns.pointer, self._values.pointer
        self.matrix = Stored(*source[:4], True, False, (1, 1), nnz, *pointers)
        self.longest = int(np.diff(self.offsets).max(initial=0))
        self.refill(source.values)

    def refill(self, values: int) -> None:
        """Take new values, in the order of the matrix that this one was made from."""
        matrix = self.matrix
        if self._order:
            fields = values, self._order.pointer, matrix.values, matrix.blocks
            matrix.kernels().once("permute", matrix.blocks, *fields)
        else:
            matrix.device.copy(matrix.values, values, self._values.size)
        matrix.device.finish()

    def _sort(self, source: Stored, columns: Buffer) -> Buffer:
        device, nnz, kernels = source.device, source.nnz, source.kernels()
        rows, self._order = Buffer(device, 4 * nnz), Buffer(device, 4 * nnz)
        offsets = Buffer(device, 4 * (source.rows + 1))
        pointers = rows.pointer, columns.pointer, self._order.pointer
        if nnz:
            kernels.once("expand", nnz, *source.fields, *pointers, nnz)
            library.handle(device).sort_by_row(source.rows, source.columns, nnz, *pointers)
        kernels.once("compress", source.rows + 1, rows.pointer, offsets.pointer, source.rows, nnz)
        device.finish()
        return offsets


class Pieces(NamedTuple):
    """Rows cut to a greatest length and sorted by length, so that a warp's threads finish together.

    A target is a row or, for a piece of a row that was cut, `~slot` among the partial sums.
    """

    starts: NDArray[np.int32]
    stops: NDArray[np.int32]
    targets: NDArray[np.int32]
    cut_rows: NDArray[np.int32]
    first_slots: NDArray[np.int32]

    @classmethod
    def of(cls, offsets: NDArray[np.int32], most: int) -> "Pieces":
        """Cut every row that is longer than `most`, which must fit in 16 bits."""
        lengths = np.diff(offsets)
        whole, cut = np.flatnonzero(lengths <= most), np.flatnonzero(lengths > most)
        counts = -(-lengths[cut] // most)
        first_slots = np.concatenate(([0], np.cumsum(counts)))
        slots = np.arange(first_slots[-1])
        owners = np.repeat(cut, counts)
        begins = offsets[owners] + (slots - np.repeat(first_slots[:-1], counts)) * most
        starts = np.concatenate((begins, offsets[whole]))
        stops = np.concatenate((np.minimum(begins + most, offsets[owners + 1]), offsets[whole + 1]))
        order = np.argsort((most - (stops - starts)).astype(np.uint16), kind="stable")
        targets = np.concatenate((~slots, whole))
        fields = starts[order], stops[order], targets[order], cut, first_slots
        return cls(*(field.astype(np.int32) for field in fields))


class Items:
    """What the product kernel iterates over: the rows of a CSR matrix, or pieces of them."""

    def __init__(self, csr: Csr, most: int) -> None:
        self.matrix = matrix = csr.matrix
        self.buffers: list[Buffer] = []
        self.count, self.cut, self.slots = matrix.rows, 0, 0
        self.starts, self.stops = matrix.majors, matrix.majors + 4
        self.targets = self.cut_rows = self.first_slots = 0
        if most:
            pieces = Pieces.of(csr.offsets, most)
            self.buffers = [matrix.device.upload(field) for field in pieces]
            pointers = [buffer.pointer for buffer in self.buffers]
            self.starts, self.stops, self.targets, self.cut_rows, self.first_slots = pointers
            self.count, self.cut = len(pieces.starts), len(pieces.cut_rows)
            self.slots = int(pieces.first_slots[-1])


class Slices:
    """Sliced ELL over some items, with 32-bit or 16-bit columns, or with shared diagonals."""

    def __init__(self, items: Items, diagonal: bool, most_bytes: float) -> None:
        matrix = items.matrix
        device, self.items, self._diagonal = matrix.device, items, diagonal
        count = -(-items.count // 32)
        self.index_type = "int"
        survey = Buffer(device, 16 * count)
        self._launch("survey", survey.pointer, 0, 0)
        longest, diagonals, low, high = (
            device.download(survey.pointer, 4 * count, np.int32).reshape(-1, 4).T
        )
        widths = diagonals if diagonal else longest
        slots = int(widths.sum(dtype=np.int64))
        if widths.min() < 0 or 32 * slots > MOST_PADDING * matrix.blocks + 4096:
            raise Unsuitable("too few entries share a diagonal" if diagonal else "too much padding")
        if (high.astype(np.int64) - low).max() < 0xFFFF:
            self.index_type = "u16"
        column_bytes = 8 if diagonal else 128 if self.index_type == "int" else 64
        if slots * (column_bytes + 32 * matrix.element.size) > most_bytes:
            raise Unsuitable("over the memory budget")
        fields: list[Any] = [np.cumsum(widths) - widths, widths, low, np.zeros_like(low)]
        self.headers = device.upload(np.stack(fields, axis=1).astype(np.int32))
        self.columns = Buffer(device, slots * column_bytes)
        self.values = Buffer(device, slots * 32 * matrix.element.size)
        self.buffers = [self.headers, self.columns, self.values]
        self.refill()

    def refill(self) -> None:
        """Take the values of the CSR matrix again."""
        self._launch("fill", *(buffer.pointer for buffer in self.buffers))
        self.items.matrix.device.finish()

    def _launch(self, kernel: str, *packed: int) -> None:
        items, matrix = self.items, self.items.matrix
        defines = {**matrix.element.defines, "DIAGONAL": self._diagonal, "INDEX": self.index_type}
        source = items.starts, items.stops, matrix.minors, matrix.values
        Module(matrix.device, "slices", defines).once(
            kernel, items.count, *source, *packed, items.count
        )


class Forms:
    """A CSR matrix, and the forms made from it. Each lives for as long as a launcher uses it."""

    def __init__(self, csr: Csr) -> None:
        self.csr = csr
        self._items: WeakValueDictionary[int, Items] = WeakValueDictionary()
        self._slices: WeakValueDictionary[tuple[str, int], Slices] = WeakValueDictionary()

    @property
    def nbytes(self) -> int:
        """The device memory of all the forms that are alive."""
        forms: list[Any] = [self.csr, *self._items.values(), *self._slices.values()]
        return sum(buffer.size for form in forms for buffer in form.buffers)

    def items(self, split: int) -> Items:
        """The rows, cut to `split` entries unless that is 0."""
        return self._items.get(split) or self._items.setdefault(split, Items(self.csr, split))

    def slices(self, storage: str, split: int, most_bytes: float) -> Slices:
        """The `sliced` or `diagonal` form of those items."""
        return self._slices.get((storage, split)) or self._slices.setdefault(
            (storage, split), Slices(self.items(split), storage == "diagonal", most_bytes)
        )

    def refill(self, values: int) -> None:
        """Put new values in every form, in place, so that captured graphs stay valid."""
        self.csr.refill(values)
        for slices in self._slices.values():
            slices.refill()
