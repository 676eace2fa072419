"""Faster routes to the reference trainer's steps: numba on a CPU, and CUDA graphs on a GPU."""
