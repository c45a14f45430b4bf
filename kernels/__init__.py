"""The per-pixel mathematics, written once for every device. See docs/kernels.md."""
