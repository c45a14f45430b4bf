"""Soft-edged cut-outs from a fixed camera, without a green screen. See docs/matte.md."""

from bgcli.matting.job import MatteResult, matte

__all__ = ["MatteResult", "matte"]
