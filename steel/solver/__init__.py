"""The solver: reduced-coordinate dynamics and constraint rows, written once for CUDA, the CPU and WebAssembly."""
