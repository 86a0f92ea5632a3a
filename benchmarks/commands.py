"""Time whole commands beside their peers, in turns, and print medians. Needs ctypesgen and gcc.

python benchmarks/commands.py
"""

import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from compatgen.dataset import Dataset, select
from compatgen.toolkits.fetching import fetch

ROUNDS = 15
PROGRAMS = Path(sys.executable).parent


def medians(commands):
    times = {name: [] for name in commands}
    for _, (name, command) in itertools.product(range(ROUNDS + 1), commands.items()):
        words = command()
        start = time.perf_counter()
        subprocess.run(words, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        times[name].append(time.perf_counter() - start)
    return {name: statistics.median(taken[1:]) for name, taken in times.items()}


def main(scratch):
    (include,) = fetch(select(Dataset(), "12.9.1")).include_dirs
    fresh = (scratch / str(number) for number in itertools.count())
    output = scratch / "ctypesgen.py"

    def compatgen(*words):
        return lambda: [PROGRAMS / "compatgen", *words]

    def python(code):
        return lambda: [sys.executable, "-c", code]

    peer = [PROGRAMS / "ctypesgen", "-I", include, f"{include}/cusparse.h", "-o", output]
    times = medians(
        {
            "python -c pass": python("pass"),
            "query": compatgen("query", "CUSPARSE_SPMV_ALG_DEFAULT", "--cuda", "11.2"),
            "query, cuBLAS": compatgen("query", "cublasGemmEx"),
            "query, loosely typed": compatgen("query", "spmv"),
            "releases": compatgen("releases"),
            "diff": compatgen("diff", "11.8", "13.0"),
            "import the bindings": python("import compatgen_bindings.cusparse"),
            "ctypesgen": lambda: peer,
            "verify": compatgen("verify", "-I", include, "--library", "cusparse"),
            "generate": lambda: compatgen("generate", "-o", next(fresh))(),
        }
    )
    assert "cusparseSpMV" in output.read_text(), "ctypesgen did not read the header"
    for name, taken in times.items():
        if name in ("ctypesgen", "verify", "generate"):
            ratio = f"{times['ctypesgen'] / taken:.1f}x as fast as ctypesgen"
        else:
            ratio = f"{taken / times['python -c pass']:.1f}x the time of python -c pass"
        print(f"{name:22}{taken * 1e3:7.0f} ms  {ratio}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
