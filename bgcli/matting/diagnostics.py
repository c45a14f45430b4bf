"""Notices a matte that cannot be right, and names the likely cause."""

from bgcli.matting.alignment import PlateFitter

MOSTLY = 0.85
MOVES_OF_A_BUMP = 12
WIDE_SHIFT = 0.015
"""As a share of the longer side."""


class Diagnostics:
    def __init__(self, fitter: PlateFitter | None, is_given: bool) -> None:
        """Without a plate there is no fitter."""
        self.fitter, self.is_given = fitter, is_given
        self.frames = self.lost = self.moves = 0
        self.rescued = 0
        """Frames that the plate did not match, but in which the network found someone."""
        self.total_share = self.largest_share = self.largest_shift = 0.0
        self._placement = fitter.placement if fitter else None

    @property
    def share(self) -> float:
        """The subject's mean share of the picture."""
        return self.total_share / max(self.frames, 1)

    def note(self, share: float, *, has_person: bool) -> None:
        self.frames += 1
        self.total_share += share
        self.largest_share = max(self.largest_share, share)
        if not (fitter := self.fitter):
            return
        if has_person and fitter.is_lost:
            self.rescued += 1
        else:
            self.lost += fitter.is_lost or share > MOSTLY
        if fitter.placement is not self._placement:
            self._placement = fitter.placement
            self.moves += 1
            self.largest_shift = max(self.largest_shift, fitter.placement.shift)

    def wrong_plate(self, name: str) -> str | None:
        if self.lost + self.rescued < self.frames or not self.is_given:
            return None
        outcome = (
            "only people were kept"
            if self.rescued > self.lost
            else f"nearly everything is foreground or guesswork ({self.share:.0%} was kept)"
        )
        return (
            f"the plate does not match {name}, so {outcome}; it shows another scene, or the camera "
            "was moved. --plate wants the same scene, empty; a new background is --replace"
        )

    def other_trouble(self, name: str) -> str | None:
        if self.lost > max(0.05 * self.frames, 2):
            return (
                f"the plate does not match {self.lost} of the {self.frames} frames of {name}: the "
                "camera moves, or the scene changes; film from a tripod, or use --start and --end"
            )
        is_wide = self.fitter and self.largest_shift > WIDE_SHIFT * max(self.fitter.shape)
        if self.moves > MOVES_OF_A_BUMP and is_wide:
            return (
                f"the camera moves in {name}, by up to {self.largest_shift:.0f} pixels; the plate "
                "followed it, but the matte may suffer, so film from a tripod if you can"
            )
        if self.largest_share == 0:
            cause = "nothing differs from the plate" if self.fitter else "nobody is in view"
            return (
                f"no subject was found in {name}, as {cause}; "
                "give --plate a picture of the scene without the subject"
            )
        return None
