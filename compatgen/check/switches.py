"""What a macro's name says about it, when no source defines it."""

import re

from compatgen.check.logic import Switch

_OTHER_BACKEND = re.compile(
    r"(?:^|_)(?:HIP(?:CC|SPARSE|BLAS)?|ROC(?:M|SPARSE|BLAS)|SYCL|DPCPP|MUSA|(?:NO|"
    r"WITHOUT)_CUDA)(?:_|$)"
)
_CUDA = "(?:CUDA|CUSPARSE|CUBLAS|NVCC|CTK)"
_VERSIONED = re.compile(
    rf"(?:^|_)(?:VER|VERSION|MAJOR|MINOR)(?:_|$)|{_CUDA}\w*\d|__CUDA_ARCH"
    rf"|(?:HAVE|HAS|SUPPORTS?)_\w*{_CUDA}_\w|{_CUDA}\w*_(?:HAVE|HAS|SUPPORTS?)_",
    re.IGNORECASE,
)
_COMPILERS_OWN = re.compile(r"_(?!_CUDA|_NV)")
_ENABLES_CUDA = re.compile(_CUDA + "|GPU", re.IGNORECASE)


def selects_other_backend(name: str) -> bool:
    """Such as `USE_HIP`. It is taken to be off, since the question is about CUDA builds."""
    return bool(_OTHER_BACKEND.search(name)) and not re.search(
        r"(?:NO|WITHOUT|OR|DISABLE)_HIP|_OR_CUDA|NVIDIA|NVCC", name
    )


def may_be_version(name: str) -> bool:
    """Such as `MY_CUDA_VERSION` or `HAVE_CUSPARSE_SPMM`, which a build system sets by version."""
    return bool(_VERSIONED.search(name)) and not _COMPILERS_OWN.match(name)


def enables_cuda(switch: Switch) -> bool:
    """Such as `USE_CUDA`. It is taken to be on when an `#error` states the least version."""
    return not switch.unsure and bool(_ENABLES_CUDA.search(switch.name))
