"""Soft-edged cut-outs from a fixed camera, without a green screen. See docs/matte.md."""
