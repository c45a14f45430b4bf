"""Kernels that any feature may use: colour, sampling, filters and connected components."""
