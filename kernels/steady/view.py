"""Judges the view as a whole: its contrast and noise, and whether all of it has just changed.

New light changes colours and keeps edges where they are. A moved camera keeps many colours and
moves the edges. An object changes both, and leaves the rest of the view alone.
"""

from ..image.colour import squared_distance
from ..language import Array, Number, Registers, atomic_add, clamp, f32, i32, kernel, sqrt
from . import light
from .model import (
    BLACK,
    BUSY,
    FOREGROUND_SHARE,
    FRAME_TICKS,
    FRAMES_LEARNT,
    GAIN,
    IS_CALM,
    MOVED,
    MOVED_AGO,
    PRIOR_FRAMES,
    RELIT,
    SHAKEN,
    SHIFT_X,
    SHIFT_Y,
    TICKS_A_SECOND,
    UNIT,
    UPSET,
    light_of,
    lit,
    rate_per_frame,
)

# What is remembered of the view from frame to frame.
UPSET_CREDIT, SHAKEN_FOR, MOVE_LASTS = range(3)
"""In ticks. Below 0, `SHAKEN_FOR` counts those since the last shake or jolt."""
USUAL_LOSS, SHAKINESS = range(3, 5)
"""The usual share of edges that are lost, and how often the shift jumps."""
LIGHT_DRIFT = 5
"""The share by which the light has lately changed in a tick."""
ANCHOR_X, ANCHOR_Y, HELD_X, HELD_Y, HELD_FOR = range(6, 11)
"""The shift at which the camera belongs, and the one that it has held for so many frames."""
VIEW_FIELDS = 11

# Tallies over the patches.
COVERED, SQUARED_CONTRAST, MODEL_QUIET, FRAME_QUIET = range(4)
CHANGED, KEPT_EDGES, KEPT_EDGES_LOST, CHANGED_EDGES, CHANGED_EDGES_LOST = range(4, 9)
"""Patches whose colour changed; then edges, and lost ones, where it did not and where it did."""
EXACT_EDGES, KNOWN_LUMA = range(9, 11)
TALLIES = 11
TALLY_ONE = 64.0

USUAL_CONTRAST, USUAL_MODEL_NOISE, USUAL_FRAME_NOISE = 25.0, 4.0, 3.0
"""Fixed thresholds shrink when the footage is below all three, in grey levels."""
LEAST_UNIT = 0.22
SLIGHT_LIGHT = 2.0

CHANGE, CHANGE_DEVIATIONS, CHANGE_SHARE = 8.0, 3.0, 0.08
"""A patch has changed when it is off by more than levels, own deviations and a share of luma."""
LEAST_EDGES = 12.0
RELIT_SHARE, RELIT_LOSS, WHOLE_SHARE = 0.2, 0.35, 0.85
MOVED_LOSS, SHAKEN_LOSS, STEADY = 0.5, 0.1, 0.02
EXACT, FIXED_SHARE = 0.1, 0.7
"""An edge is exact within this share of its power. With so many, the camera has not stirred."""
MOVED_SHARE = 0.15
"""Of the patches, whose colour a move changes. A starved encoder loses edges and keeps colours."""
LOSS_RATE = 0.01
FIRST_FRAMES = 8.0
"""Until the model has these, it cannot tell an upset from waves."""
SWING = 0.6 * TICKS_A_SECOND
"""A shaken camera gets this long to swing back, or twice as long if it often shakes."""
LONGEST_UPSET = 3 * TICKS_A_SECOND
"""What goes on changing the view for longer is something in front of the camera."""
LEAST_MOVE, HELD_WITHIN = 3.0, 1.5
"""In working pixels."""
SAME_MOVE = 3 * TICKS_A_SECOND
DRIFT_RATE, MOST_DRIFT, DAZZLED = 0.15, 0.05, -1.0
"""From the last, the drift takes over a second to come within its bounds."""
DAZZLING_GAIN, BURNT = 3.0, 180.0


@kernel(axes=1, lanes=16)
def survey(patch: int, patches: Array, sums: Array, tallies: Array, rounds: int) -> None:
    colour, known = (light.patch_colour(patches, each, patch) for each in (light.SEEN, light.KNOWN))
    variance = max(patches[light.LUMA_VARIANCE, patch], 0.0)
    allowed = CHANGE**2 + CHANGE_DEVIATIONS**2 * variance + (CHANGE_SHARE * known[0]) ** 2
    is_open = patches[light.COVERED, patch] == 0
    is_kept = is_open & (squared_distance(colour, known) <= allowed)
    expected = lit(known, light.fitted_light(sums, rounds)[0])
    has_changed = is_open & (not is_kept) & (squared_distance(colour, expected) > allowed)
    has_edge, is_lost = light.edge_of(patches, patch)
    slopes = (patches[each, patch] for each in (light.SEEN_SLOPE, light.KNOWN_SLOPE))
    slope_miss = max(sum(slopes) - 2.0 * patches[light.SHARED_SLOPE, patch], 0.0)
    frame_noise = 0.5 * sqrt(slope_miss)
    is_exact = slope_miss < EXACT * patches[light.KNOWN_SLOPE, patch]
    terms = (
        patches[light.COVERED, patch],
        patches[light.SQUARED_CONTRAST, patch],
        *(1.0 / (noise + 1.0) for noise in (sqrt(variance), frame_noise)),
        f32(has_changed),
        *(f32(each & is_kept) for each in (has_edge, is_lost)),
        *(f32(each & has_changed) for each in (has_edge, is_lost)),
        f32(has_edge & is_kept & is_exact),
        known[0],
    )
    for tally, term in enumerate(terms):
        atomic_add(tallies, tally, i32(term * TALLY_ONE))


def unit_of(contrast: Number, totals: Registers) -> Number:
    """The noises are harmonic means, which heed the quiet places and not the objects."""
    of_model, of_frame = (
        light.PATCHES / max(totals[quiet], 1.0) - 1.0 for quiet in (MODEL_QUIET, FRAME_QUIET)
    )
    shares = contrast / USUAL_CONTRAST, of_model / USUAL_MODEL_NOISE, of_frame / USUAL_FRAME_NOISE
    return clamp(max(shares), LEAST_UNIT, 1.0)


def is_slight(fit: Registers, unit: Number) -> Number:
    changes = (
        squared_distance(lit(grey, fit), grey) for grey in ((30.0, 0.0, 0.0), (200.0, 0.0, 0.0))
    )
    return max(changes) < (SLIGHT_LIGHT * unit) ** 2


def has_jolted(scene: Array, view: Array) -> Number:
    shift, held = (scene[SHIFT_X], scene[SHIFT_Y]), (view[HELD_X], view[HELD_Y])
    return squared_distance(shift, held) > HELD_WITHIN**2


def has_just_moved(view: Array) -> Number:
    return view[MOVE_LASTS] > SAME_MOVE - SWING


def is_panning(scene: Array, view: Array) -> Number:
    """Whether the view that was learnt after a move has already slid away."""
    return has_just_moved(view) & (
        squared_distance((scene[SHIFT_X], scene[SHIFT_Y]), (view[ANCHOR_X], view[ANCHOR_Y])) > 1.0
    )


def find_upset(totals: Registers, scene: Array, view: Array, is_blind: Number) -> Number:
    changed, edges = totals[CHANGED] * (1 / light.PATCHES), totals[CHANGED_EDGES]
    keeps_edges = (edges >= LEAST_EDGES) & (totals[CHANGED_EDGES_LOST] < RELIT_LOSS * edges)
    is_relit = (changed > WHOLE_SHARE) | ((changed > RELIT_SHARE) & keeps_edges) | is_blind

    lost, usual = totals[KEPT_EDGES_LOST], view[USUAL_LOSS]
    loss, is_steady = lost / (totals[KEPT_EDGES] + 1.0), max(usual, view[SHAKINESS]) < STEADY
    is_moving = has_just_moved(view)
    is_lost = (lost >= LEAST_EDGES) & (loss > MOVED_LOSS)
    is_lost |= (changed > WHOLE_SHARE) & (
        totals[CHANGED_EDGES_LOST] > max(MOVED_LOSS * edges, LEAST_EDGES)
    )
    limit = SHAKEN_LOSS if is_moving else min(SHAKEN_LOSS + 4.0 * usual, 0.4)
    is_shaken = is_lost | ((lost >= 8.0) & (loss > limit) & (not is_relit))
    # Once all of the view is foreground no patch can tell, so the shake before it must.
    is_gone = (view[SHAKEN_FOR] > -SWING) & (
        scene[FOREGROUND_SHARE] > (BUSY if is_steady else WHOLE_SHARE)
    )
    is_shaken |= is_gone
    is_shaken &= totals[EXACT_EDGES] < max(FIXED_SHARE * (totals[KEPT_EDGES] - lost), LEAST_EDGES)
    if (not is_shaken) | (scene[FRAMES_LEARNT] < FIRST_FRAMES):
        rate = max(LOSS_RATE, 1.0 / (scene[FRAMES_LEARNT] + FIRST_FRAMES))
        for field, value in (USUAL_LOSS, loss), (SHAKINESS, 0.3 * f32(has_jolted(scene, view))):
            view[field] = max(view[field] + rate * (value - view[field]), 0.001)

    ticks, before = scene[FRAME_TICKS], view[SHAKEN_FOR]
    shaken_for = max(before, 0.0) + ticks if is_shaken else max(min(before, 0.0) - ticks, -SWING)
    view[SHAKEN_FOR] = max(shaken_for, 0.0) if has_jolted(scene, view) else shaken_for
    has_moved = (
        is_moving
        | is_gone
        | (is_lost & is_steady)
        | (shaken_for > (SWING if is_steady else 2 * SWING))
    )
    lasting = MOVED if is_moving | (changed + scene[FOREGROUND_SHARE] > MOVED_SHARE) else RELIT
    upset = (lasting if has_moved else SHAKEN) if is_shaken else RELIT if is_relit else 0.0
    return MOVED if is_panning(scene, view) else upset


def afford(upset: Number, scene: Array, view: Array) -> Number:
    """Upsets spend a credit that calm frames earn, so that nothing hides behind them for long."""
    credit, ticks = view[UPSET_CREDIT], scene[FRAME_TICKS]
    is_spent = (upset > 0) & (not is_panning(scene, view))
    view[UPSET_CREDIT] = clamp(credit + (-ticks if is_spent else 0.25 * ticks), 0.0, LONGEST_UPSET)
    is_ready = scene[FRAMES_LEARNT] + scene[PRIOR_FRAMES] > FIRST_FRAMES
    return upset if is_ready & (credit > 0) else 0.0


def follow_shift(scene: Array, view: Array) -> Number:
    """The frames for which the shift has been held away from its anchor, once that is a second."""
    shift = scene[SHIFT_X], scene[SHIFT_Y]
    if has_jolted(scene, view):
        view[HELD_X], view[HELD_Y], view[HELD_FOR] = *shift, 0.0
    is_away = squared_distance(shift, (view[ANCHOR_X], view[ANCHOR_Y])) > LEAST_MOVE**2
    frames = view[HELD_FOR] = view[HELD_FOR] + 1.0 if is_away else 0.0
    has_settled = (frames - 1.0) * scene[FRAME_TICKS] >= TICKS_A_SECOND
    if has_settled:
        view[ANCHOR_X], view[ANCHOR_Y] = shift
    return frames if has_settled else 0.0


def drift_of_light(luma: Number, scene: Array, drift: Number) -> Number:
    step = (lit((luma, 0.0, 0.0), light_of(scene))[0] - luma) / (luma + BLACK)
    step = -MOST_DRIFT if scene[UPSET] == RELIT else step / scene[FRAME_TICKS]
    aim = drift + rate_per_frame(DRIFT_RATE, scene) * (step - drift)
    least = min(drift, -MOST_DRIFT)
    return clamp(aim, least, MOST_DRIFT) if abs(aim) > 1e-9 else 0.0


@kernel(axes=1, lanes=1)
def judge_view(
    _: int,
    sums: Array,
    tallies: Array,
    scene: Array,
    view: Array,
    rounds: int,
    learning: bool,
    is_thorough: bool,
    has_room: bool,
) -> None:
    """Fills the scene from the sums and tallies, and clears those for the next frame."""
    fit, _spread = light.fitted_light(sums, rounds)
    totals = tuple(f32(tallies[tally]) * (1 / TALLY_ONE) for tally in range(TALLIES))
    for tally in range(TALLIES):
        tallies[tally] = 0
    for row in range(light.ROUNDS):
        for n in range(light.FIT_SUMS):
            sums[row, n] = 0

    scene[FOREGROUND_SHARE] = totals[COVERED] * (1 / light.PATCHES)
    contrast = sqrt(totals[SQUARED_CONTRAST] * (1 / light.PATCHES))
    scene[UNIT] = unit_of(contrast, totals)
    luma = totals[KNOWN_LUMA] * (1 / light.PATCHES)
    # No fit leads from a black picture to a lit one, or out of the white that comes between.
    is_dazzled = lit((luma, 0.0, 0.0), fit)[0] > DAZZLING_GAIN * (luma + BLACK)
    is_burnt = (luma > BURNT) & (view[LIGHT_DRIFT] < -1.05 * MOST_DRIFT)
    upset = find_upset(totals, scene, view, is_dazzled | is_burnt)
    upset = upset if has_room else 0.0
    upset = scene[UPSET] = afford(upset, scene, view) if learning else upset
    is_calm = is_slight(fit, scene[UNIT]) & (upset == 0) & (scene[FOREGROUND_SHARE] <= BUSY)
    scene[IS_CALM] = f32(is_calm)
    # A slight change of light waits for the frame in which the quiet pixels can take it too.
    for field, (value, same) in enumerate(zip(fit, light.NO_CHANGE, strict=True), GAIN):
        scene[field] = same if is_calm & (not is_thorough) else value

    if learning:
        view[LIGHT_DRIFT] = (
            DAZZLED if is_dazzled else drift_of_light(luma, scene, view[LIGHT_DRIFT])
        )

    ago, ticks = follow_shift(scene, view), scene[FRAME_TICKS]
    if upset == MOVED:
        ago, view[ANCHOR_X], view[ANCHOR_Y] = max(view[SHAKEN_FOR] / ticks, 1.0), 0.0, 0.0
    scene[MOVED_AGO] = ago if view[MOVE_LASTS] == 0 else 0.0
    view[MOVE_LASTS] = SAME_MOVE if ago > 0 else max(view[MOVE_LASTS] - ticks, 0.0)


@kernel(axes=1, lanes=1)
def settle_view(_: int, scene: Array, view: Array) -> None:
    """Take the camera to be calm, and where it belongs."""
    view[UPSET_CREDIT], view[MOVE_LASTS], view[SHAKEN_FOR] = LONGEST_UPSET, 0.0, -SWING
    view[ANCHOR_X], view[ANCHOR_Y] = scene[SHIFT_X], scene[SHIFT_Y]
