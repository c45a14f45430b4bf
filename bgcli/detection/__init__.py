"""Haar-like features, and the recognisers and detectors that are built on them."""
