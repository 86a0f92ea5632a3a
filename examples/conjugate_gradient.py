"""Solve A x = b by conjugate gradients, with CuPy's product and with a plan. Needs a GPU.

python examples/conjugate_gradient.py [MATRIX.mtx]

The matrix must be symmetric and positive definite. Without one, a 2D Laplacian is written first.
"""

import sys
import tempfile
import time
from pathlib import Path

import cupy as cp
import cupyx.scipy.sparse
import numpy as np
import scipy.io
import scipy.sparse

from compatgen import sparse


def solve(multiply, b, tolerance=1e-8, most=20_000):
    """The solution and the number of iterations. `multiply(p, out)` returns A p."""
    x, residual, direction, image = cp.zeros_like(b), b.copy(), b.copy(), cp.empty_like(b)
    size = goal = residual @ residual
    for iteration in range(1, most + 1):
        image = multiply(direction, image)
        step = size / (direction @ image)
        x += step * direction
        residual -= step * image
        size, before = residual @ residual, size
        if iteration % 20 == 0 and size < goal * tolerance**2:  # Looking waits for the GPU.
            break
        direction *= size / before
        direction += residual
    return x, iteration


def with_cupy(A):
    on_gpu = cupyx.scipy.sparse.csr_matrix(A)
    return lambda p, out: on_gpu @ p


def with_compatgen(A):
    return sparse.plan(A).matmul


def read():
    if sys.argv[1:]:
        return scipy.io.mmread(sys.argv[1], spmatrix=False)
    line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (700, 700))
    with tempfile.TemporaryDirectory() as folder:
        scipy.io.mmwrite(Path(folder, "laplacian.mtx"), scipy.sparse.kronsum(line, line))
        return scipy.io.mmread(Path(folder, "laplacian.mtx"), spmatrix=False)


A = scipy.sparse.csr_matrix(read(), dtype=np.float64)
b = np.random.default_rng(0).standard_normal(A.shape[0])
print(f"{A.shape[0]:,} unknowns, {A.nnz:,} non-zeros; times include upload, planning and download")
for attempt in ("first run", "kernels cached"):
    for prepare in (with_cupy, with_compatgen):
        start = time.perf_counter()
        x, iterations = solve(prepare(A), cp.asarray(b))
        x, taken = x.get(), time.perf_counter() - start
        error = np.linalg.norm(A @ x - b) / np.linalg.norm(b)
        print(
            f"{prepare.__name__}, {attempt}: {taken:.3f} s, {iterations} steps, residual "
            f"{error:.0e}"
        )
