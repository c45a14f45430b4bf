"""Scores masks, or methods over a data set, with CDnet's labels and measures."""

from bgcli.scoring.counts import MEASURES, Counts
from bgcli.scoring.datasets import Scene, find_scenes, mean_measures, score_scene
from bgcli.scoring.pairs import score_masks

__all__ = [
    "MEASURES",
    "Counts",
    "Scene",
    "find_scenes",
    "mean_measures",
    "score_masks",
    "score_scene",
]
