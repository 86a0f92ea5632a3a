"""Random matrices in every framework, with SciPy in double precision as the judge."""

import cupy as cp
import cupyx.scipy.sparse
import numpy as np
import scipy.sparse
import torch

TOLERANCE = {
    "float16": 2e-3,
    "bfloat16": 2e-2,
    "float32": 1e-5,
    "float64": 1e-13,
    "complex64": 1e-5,
    "complex128": 1e-13,
}


def numbers(random, shape, dtype):
    """Values that every type holds exactly."""
    real = random.integers(-32, 33, shape) / 16
    return real + 1j * random.integers(-32, 33, shape) / 16 if "complex" in dtype else real


def messy(random, form, shape, nnz, dtype):
    """Unsorted, with duplicates, explicit zeros, empty rows and one long row."""
    block = (2, 3) if form == "bsr" else (1, 1)
    majors, minors = shape[::-1] if form == "csc" else (shape[0] // block[0], shape[1] // block[1])
    nnz = nnz if majors and minors else 0
    major = (random.random(nnz) ** random.choice([1, 6]) * majors).astype(np.int32)
    minor = random.integers(0, max(minors, 1), nnz).astype(np.int32)
    values = numbers(random, (nnz, *block) if form == "bsr" else nnz, dtype)
    if form == "coo":
        return scipy.sparse.coo_array((values, (major, minor)), shape=shape)
    indptr = np.searchsorted(np.sort(major), np.arange(majors + 1)).astype(np.int32)
    return getattr(scipy.sparse, f"{form}_array")((values, minor, indptr), shape=shape)


def dense(framework, array, dtype):
    if framework == "torch":
        return torch.from_numpy(np.array(array, order="C")).to("cuda", getattr(torch, dtype))
    return (cp if framework == "cupy" else np).array(array.astype(dtype), order="C")


def host(array):
    if isinstance(array, torch.Tensor):
        return array.cpu().to(torch.complex128).numpy()
    return cp.asnumpy(array).astype(np.complex128)


def convert(framework, matrix, dtype, index="int32"):
    """The same stored arrays, in another framework."""
    names = ("row", "col") if matrix.format == "coo" else ("indptr", "indices")
    indices = [dense(framework, getattr(matrix, name), index) for name in names]
    values = dense(framework, matrix.data, dtype)
    if framework == "torch":
        build = getattr(torch, f"sparse_{matrix.format}_tensor")
        indices = [torch.stack(indices).long()] if matrix.format == "coo" else indices
        return build(*indices, values, size=matrix.shape, check_invariants=False)
    if framework == "cupy":
        converted = getattr(cupyx.scipy.sparse, f"{matrix.format}_matrix")(matrix.shape)
    else:
        converted = matrix.copy()
    for name, array in zip((*names, "data"), (*indices, values), strict=True):
        setattr(converted, name, array)
    return converted


def arranged(framework, array, dtype, order):
    """A dense operand in row-major, column-major, strided or misaligned memory."""
    if order == "F" and array.ndim == 2:
        return dense(framework, array.T, dtype).T
    if order == "strided":
        every_other = (slice(None, None, 2),) * array.ndim
        wide = np.full([2 * n for n in array.shape], np.nan, array.dtype)
        wide[every_other] = array
        return dense(framework, wide, dtype)[every_other]
    if order == "misaligned":
        return dense(framework, np.append(0, array), dtype)[1:].reshape(array.shape)
    return dense(framework, array, dtype)


def assert_close(result, expected, dtype, note=""):
    scale = max(1, np.abs(expected[np.isfinite(expected)]).max(initial=0))
    assert result.shape == expected.shape
    np.testing.assert_allclose(host(result), expected, 0, TOLERANCE[dtype] * scale, err_msg=note)
