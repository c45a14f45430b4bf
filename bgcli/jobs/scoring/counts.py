"""Pixel counts against the truth, and CDnet's measures of them."""

from dataclasses import dataclass

import numpy as np

from bgcli.errors import BgcliError
from bgcli.media import Pixels

SHADOW, NOT_SCORED, UNKNOWN, MOVING = 50, 85, 170, 255
LABELS = (0, SHADOW, NOT_SCORED, UNKNOWN, MOVING)
MEASURES = (
    *("precision", "recall", "f_measure", "specificity"),
    *("false_positive_rate", "false_negative_rate", "wrong_share"),
)


@dataclass
class Counts:
    frames: int = 0
    true_positives: int = 0
    false_positives: int = 0
    false_negatives: int = 0
    true_negatives: int = 0

    def add(self, mask: Pixels, truth: Pixels) -> None:
        """Only 255 in a mask is foreground, and a shadow in the truth is background."""
        found, moving, still = mask == MOVING, truth == MOVING, truth <= SHADOW
        hits, alarms = int(np.count_nonzero(found & moving)), int(np.count_nonzero(found & still))
        self.frames += 1
        self.true_positives += hits
        self.false_positives += alarms
        self.false_negatives += int(np.count_nonzero(moving)) - hits
        self.true_negatives += int(np.count_nonzero(still)) - alarms

    def measures(self) -> dict[str, float | None]:
        """Fractions, or None where there is nothing to divide by."""
        tp, fp = self.true_positives, self.false_positives
        fn, tn = self.false_negatives, self.true_negatives
        parts = [
            (tp, fp),
            (tp, fn),
            (2 * tp, fp + fn),
            (tn, fp),
            (fp, tn),
            (fn, tp),
            (fp + fn, tp + tn),
        ]
        return {
            name: part / (part + rest) if part + rest else None
            for name, (part, rest) in zip(MEASURES, parts, strict=True)
        }


def check_labels(truth: Pixels, name: str, number: int) -> None:
    if sum(np.count_nonzero(truth == label) for label in LABELS) != truth.size:
        raise BgcliError(
            f"frame {number} of {name} holds the value {np.setdiff1d(truth, LABELS)[0]}, which is "
            f"none of CDnet's labels {LABELS}; give the truth second, in a lossless format"
        )
