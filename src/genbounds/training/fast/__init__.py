"""Take the reference trainer's steps faster, with numba on a CPU or CUDA graphs on a GPU."""
