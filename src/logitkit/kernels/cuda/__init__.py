"""A pass for NVIDIA GPUs, which CuPy compiles and launches."""
