"""The steps of `steady`. See docs/steady.md."""
