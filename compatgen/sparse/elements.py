"""The element types."""

from typing import NamedTuple


class Element(NamedTuple):
    """A type under the names that the frameworks, the kernels and cuSPARSE give it."""

    name: str
    size: int
    kernel_name: str
    cuda_name: str
    sum_name: str

    @property
    def sum(self) -> "Element":
        """The type in which sums of this type are formed."""
        return ELEMENTS[self.sum_name]

    @property
    def is_complex(self) -> bool:
        """Whether the type has an imaginary part."""
        return self.name.startswith("complex")

    @property
    def defines(self) -> dict[str, str]:
        """The macros that every kernel needs."""
        return {"VALUE": self.kernel_name, "SUM": self.sum.kernel_name}


ELEMENTS = {
    element.name: element
    for element in (
        Element("float16", 2, "f16", "CUDA_R_16F", "float32"),
        Element("bfloat16", 2, "bf16", "CUDA_R_16BF", "float32"),
        Element("float32", 4, "f32", "CUDA_R_32F", "float32"),
        Element("float64", 8, "f64", "CUDA_R_64F", "float64"),
        Element("complex64", 8, "c32", "CUDA_C_32F", "complex64"),
        Element("complex128", 16, "c64", "CUDA_C_64F", "complex128"),
    )
}
INDEX_TYPES = {"int32": "int", "int64": "i64"}


def type_name(dtype: object) -> str:
    """A NumPy, CuPy or PyTorch type's common name."""
    return str(dtype).removeprefix("torch.")


def element_of(dtype: object, what: str) -> Element:
    """The element type, or an error that says how to get one."""
    if type_name(dtype) not in ELEMENTS:
        raise TypeError(f"{what} has type {dtype}; convert it to one of {', '.join(ELEMENTS)}")
    return ELEMENTS[type_name(dtype)]
