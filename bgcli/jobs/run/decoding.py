"""Whether a run can have a gate, and what it says of how much was decoded."""

from bgcli.jobs.run.reporting import Reporter
from bgcli.jobs.run.settings import Settings
from bgcli.jobs.run.wanted import Wanted
from bgcli.models import Subtractor
from bgcli.options import flag

_NEARLY_ALL = 0.8
_SHORT = 20.0  # seconds; the gate needs about half of that to learn a scene


def why_every_frame(settings: Settings, wanted: Wanted, model: Subtractor) -> str | None:
    if wanted.masks or wanted.frames or settings.overlay:
        return "an output shows every frame"
    if names := [name for name in ("subjects", "min_share") if getattr(settings, name) is not None]:
        return f"{flag(names[0])} needs every frame"
    if settings.needs_one_pass or not model.has_lookout:
        return "the model needs every frame"
    return None


def share_decoded(
    settings: Settings, why_no_gate: str | None, reporter: Reporter
) -> tuple[float, str | None]:
    """With why, if `--shortest` spared hardly any."""
    info, remarks, seconds = reporter.wiring.info, reporter.remarks, reporter.seconds
    share = round(max(1 - remarks.undecoded / seconds, 0.0), 3)
    if not settings.shortest or share < _NEARLY_ALL:
        return share, None
    if why_no_gate or not info.segments:
        return share, why_no_gate or "it is no video file"
    from bgcli.media.reading.cuts import has_close_key_frames
    from bgcli.media.reading.dozing import can_doze, furthest_keys, spacing_for

    if not info.selection.shortest:
        is_ordered = can_doze(info.headers[0])
        return share, "it may be a time lapse" if is_ordered else "its packets hide frames' times"
    if seconds < _SHORT:
        return share, "it is short"
    if has_close_key_frames(info):
        return share, "the picture keeps changing"
    apart = furthest_keys(spacing_for(settings.shortest))
    return share, f"its key frames are over {apart:.2g} s apart"
