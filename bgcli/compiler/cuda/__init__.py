"""From a program to CUDA C++."""
