"""The forms in which a plan keeps its own copy of a matrix. All work runs on the set-up stream."""

from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from compatgen.sparse import library
from compatgen.sparse.driver import Buffer, Device
from compatgen.sparse.launch import Module
from compatgen.sparse.matrices import LIMIT, Stored, validate

MOST_PADDING = 1.5


class Unsuitable(Exception):
    """A candidate cannot serve this matrix. The message says why."""


class Csr:
    """32-bit CSR. A row keeps its stored order and its duplicates, unless `canonical` is asked."""

    def __init__(self, source: Stored, canonical: bool = False) -> None:
        device, nnz = source.device, source.nnz
        columns = Buffer(device, 4 * nnz)
        self._order: Buffer | None = None
        self._firsts: Buffer | None = None
        if source.is_by_rows and source.block == (1, 1) and not canonical:
            source.kernels().once("expand", nnz, *source.fields, 0, columns.pointer, 0, nnz)
            offsets = Buffer(device, 4 * (source.rows + 1))
            as_indices = source._replace(minors=source.majors, index_type=source.offset_type)
            narrowing = *as_indices.fields, 0, offsets.pointer, 0, source.rows + 1
            as_indices.kernels().once("expand", source.rows + 1, *narrowing)
        else:
            rows = self._sort(source, columns, canonical)
            if canonical:
                rows, columns, nnz = self._merge(device, rows, columns, nnz)
            offsets = Buffer(device, 4 * (source.rows + 1))
            fields = rows.pointer, offsets.pointer, source.rows, nnz
            source.kernels().once("compress", source.rows + 1, *fields)
        values = Buffer(device, source.element.size * nnz)
        self.buffers = [offsets, columns, values, *filter(None, (self._order, self._firsts))]
        pointers = offsets.pointer, columns.pointer, values.pointer
        made = Stored(*source[:4], True, False, (1, 1), nnz, *pointers)
        self.matrix, self.longest, self.is_canonical = validate(made)
        self.refill(source.values)

    def refill(self, values: int) -> None:
        """Take new values, in the order of the matrix that this one was made from."""
        matrix = self.matrix
        if self._order:
            order = self._order.pointer, self._firsts.pointer if self._firsts else 0
            matrix.kernels().once("permute", matrix.nnz, values, *order, matrix.values, matrix.nnz)
        else:
            matrix.device.copy(matrix.values, values, matrix.nnz * matrix.element.size)
        matrix.device.finish()

    def _sort(self, source: Stored, columns: Buffer, within_rows: bool) -> Buffer:
        """Fill `columns` and the order, sorted by row, and return the rows."""
        device, nnz = source.device, source.nnz
        rows, self._order = Buffer(device, 4 * nnz), Buffer(device, 4 * nnz)
        if nnz:
            order, handle = self._order.pointer, library.handle(device)
            fields = *source.fields, rows.pointer, columns.pointer, order, nnz
            source.kernels().once("expand", nnz, *fields)
            if within_rows:
                handle.sort_by_row(
                    source.columns, source.rows, nnz, columns.pointer, rows.pointer, order
                )
            handle.sort_by_row(
                source.rows, source.columns, nnz, rows.pointer, columns.pointer, order
            )
        return rows

    def _merge(
        self, device: Device, rows: Buffer, columns: Buffer, nnz: int
    ) -> tuple[Buffer, Buffer, int]:
        i, j = (device.download(buffer.pointer, nnz, np.int32) for buffer in (rows, columns))
        firsts = np.flatnonzero(np.concatenate(([True], (i[1:] != i[:-1]) | (j[1:] != j[:-1]))))
        if len(firsts) == nnz:
            return rows, columns, nnz
        self._firsts = device.upload(np.append(firsts, nnz).astype(np.int32))
        return device.upload(i[firsts]), device.upload(j[firsts]), len(firsts)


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
            offsets = matrix.device.download(matrix.majors, matrix.rows + 1, np.int32)
            pieces = Pieces.of(offsets, most)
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
        if widths.min() < 0 or 32 * slots > min(MOST_PADDING * matrix.nnz + 4096, LIMIT):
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
        self._canonical: WeakValueDictionary[None, Csr] = WeakValueDictionary()
        self._items: WeakValueDictionary[int, Items] = WeakValueDictionary()
        self._slices: WeakValueDictionary[tuple[str, int], Slices] = WeakValueDictionary()

    @property
    def nbytes(self) -> int:
        """The device memory of all the forms that are alive."""
        forms: list[Any] = [
            self.csr,
            *self._canonical.values(),
            *self._items.values(),
            *self._slices.values(),
        ]
        return sum(buffer.size for form in forms for buffer in form.buffers)

    def canonical(self) -> Csr:
        """The matrix with sorted rows and no duplicates, which is all that cuSPARSE promises."""
        if self.csr.is_canonical:
            return self.csr
        return self._canonical.get(None) or self._canonical.setdefault(
            None, Csr(self.csr.matrix, True)
        )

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
        for canonical in self._canonical.values():
            canonical.refill(self.csr.matrix.values)
        for slices in self._slices.values():
            slices.refill()
