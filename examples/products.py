"""SpMV and SpMM through whichever cuSPARSE loads, checked against SciPy. Needs a GPU.

COMPATGEN_CUSPARSE=/path/to/libcusparse.so.11 python examples/products.py
"""

import numpy as np
import scipy.sparse

from compatgen import sparse
from compatgen_bindings import cusparse

random = np.random.default_rng(0)
for dtype, tolerance in ((np.float32, 1e-4), (np.float64, 1e-12)):
    A = scipy.sparse.random(3000, 2000, 0.01, "csr", dtype, random)
    op = sparse.plan(A, backend="cusparse")
    for name, shape in (("SpMV", 2000), ("SpMM", (2000, 16))):
        x = random.standard_normal(shape).astype(dtype)
        np.testing.assert_allclose(op @ x, A @ x, atol=tolerance)
        print(f"cuSPARSE {cusparse.load().version}: {name} in {A.dtype} matches SciPy")
