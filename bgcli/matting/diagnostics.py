"""Notices a matte that cannot be right, and names the likely cause."""

from bgcli.matting.alignment import PlateFitter, largest_shift

MOSTLY = 0.85
MOVES_OF_A_BUMP = 12
WIDE_SHIFT = 0.015
"""As a share of the longer side."""


class Diagnostics:
    def __init__(self, fitter: PlateFitter, is_given: bool) -> None:
        self.is_given = is_given
        self.fitter = fitter
        self.frames = self.lost = self.moves = 0
        self.total_share = self.largest_share = self.largest_shift = 0.0
        self._placement = fitter.placement

    @property
    def share(self) -> float:
        """The subject's mean share of the picture."""
        return self.total_share / max(self.frames, 1)

    def note(self, share: float) -> None:
        fitter = self.fitter
        self.frames += 1
        self.lost += fitter.is_lost or share > MOSTLY
        self.total_share += share
        self.largest_share = max(self.largest_share, share)
        if fitter.placement is not self._placement:
            self._placement = fitter.placement
            self.moves += 1
            shift = largest_shift(fitter.placement.homography, fitter.shape)
            self.largest_shift = max(self.largest_shift, shift)

    def wrong_plate(self, name: str) -> str | None:
        if self.lost < self.frames or not self.is_given:
            return None
        return (
            f"the plate does not match {name}, so nearly everything is foreground or guesswork "
            f"({self.share:.0%} was kept); it shows another scene, or the camera was moved. "
            "--plate wants the same scene, empty; a new background is --replace"
        )

    def other_trouble(self, name: str) -> str | None:
        if self.lost > max(0.05 * self.frames, 2):
            return (
                f"the plate does not match {self.lost} of the {self.frames} frames of {name}: the "
                "camera moves, or the scene changes; film from a tripod, or use --start and --end"
            )
        if self.moves > MOVES_OF_A_BUMP and self.largest_shift > WIDE_SHIFT * max(
            self.fitter.shape
        ):
            return (
                f"the camera moves in {name}, by up to {self.largest_shift:.0f} pixels; the plate "
                "followed it, but the matte may suffer, so film from a tripod if you can"
            )
        if self.largest_share == 0:
            return (
                f"no subject was found in {name}, as nothing differs from the plate; "
                "give --plate a picture of the scene without the subject"
            )
        return None
