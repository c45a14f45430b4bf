"""A byte that a model may give for each foreground cell, to tell things from nuisances."""

MOST_BLUR = 15
"""The low bits: from 0 for a sharp new edge on the blob's rim, to this for none."""
ON_RIM, FAMILIAR, BRIGHTER = 16, 32, 64
"""A familiar colour is that of the background nearby."""
