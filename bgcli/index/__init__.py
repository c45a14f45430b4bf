"""The index: one file of what was measured, which answers without the video."""
