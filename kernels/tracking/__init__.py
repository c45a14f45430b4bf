"""The frame-by-frame half of the tracker: gating, the filter, and the work on patches."""
