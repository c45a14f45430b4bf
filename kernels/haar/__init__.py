"""Haar-like features, and boosted trees over them."""
