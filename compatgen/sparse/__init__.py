"""Sparse products on an NVIDIA GPU, for SciPy, CuPy and PyTorch matrices. See docs/sparse.md."""

from importlib.util import find_spec

if find_spec("numpy") is None:
    raise ImportError("compatgen.sparse needs NumPy; install compatgen with the extra cu12 or cu13")

from compatgen.sparse.errors import GpuError, NoGpuError
from compatgen.sparse.one_call import spmm, spmv
from compatgen.sparse.plans import Plan, plan

__all__ = ["GpuError", "NoGpuError", "Plan", "plan", "spmm", "spmv"]
