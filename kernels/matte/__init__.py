"""The steps of the matte. See docs/matte.md."""
