"""Which cuSPARSE, cuSPARSELt and cuBLAS names each CUDA release has, and code that bridges them."""

__version__ = "0.1.0"
