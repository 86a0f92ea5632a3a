"""These tests need a GPU, CuPy and PyTorch. COMPATGEN_CUSPARSE chooses the library."""

from importlib.util import find_spec

from compatgen.sparse import NoGpuError, driver

try:
    driver.library()
    ready = find_spec("cupy") and find_spec("torch")
except NoGpuError:
    ready = False
collect_ignore_glob = [] if ready else ["test_*.py"]
