"""The C++ example against SciPy, built with CMake against CUDAToolkit_ROOT or the usual toolkit."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.gpu.support import assert_close, messy, numbers

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    build = tmp_path_factory.mktemp("build")
    vendored = f"-DVENDORED={ROOT / 'generated'}"
    subprocess.run(["cmake", "-S", ROOT / "examples/cmake", "-B", build, vendored], check=True)
    subprocess.run(["cmake", "--build", build], check=True)
    return build / "products"


def test_the_example_matches_scipy(program):
    random = np.random.default_rng(0)
    for shape, nnz, width in [
        ((900, 700), 20_000, 16),
        ((2, 50), 30, 5),
        ((7, 9), 0, 3),
        ((7, 0), 0, 3),
        ((0, 4), 0, 2),
        ((3, 2), 5, 2**20 + 1),
    ]:
        a = messy(random, "csr", shape, nnz, "float64")
        b = numbers(random, (shape[1], width), "float64")
        parts = [*shape, a.nnz, width], a.indptr, a.indices, a.data, b.ravel()
        text = "\n".join(" ".join(map(str, part)) for part in parts)
        done = subprocess.run([program], input=text, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        version, *lines = done.stdout.splitlines()
        assert "not the header's" not in version
        expected = [a @ b[:, 0], (a @ b).ravel()] * 2
        for line, product, dtype in zip(
            lines, expected, ["float32"] * 2 + ["float64"] * 2, strict=True
        ):
            assert_close(np.array(line.split(), float), product, dtype, f"{shape}")
    print(f"{version}: the C++ example matches SciPy")
