"""Scores masks, or methods over a data set, with CDnet's labels and measures."""

from bgcli.jobs.scoring.counts import MEASURES, Counts
from bgcli.jobs.scoring.datasets import Scene, find_scenes, mean_measures, score_scene
from bgcli.jobs.scoring.pairs import score_masks

__all__ = [
    "MEASURES",
    "Counts",
    "Scene",
    "find_scenes",
    "mean_measures",
    "score_masks",
    "score_scene",
]
