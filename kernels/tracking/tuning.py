"""The tracker's tuned numbers. A length is the longer side of an object's own box.

A change of a tenth in one of them moves a sequence's score by chance, so judge it by the mean that
`benchmarks/tracking.py` prints.
"""

from typing import NamedTuple


class Tuning(NamedTuple):
    # Ratios of sizes
    slight: float = 1.15
    """Within this, two sizes are the same but for the mask's noise."""
    similar: float = 1.5
    """Within this, two areas may be whole views of one object, as it strides or turns."""
    jump: float = 2.5
    """Beyond this, they are of different objects, or of one and a sliver of it."""
    minor: float = 0.27
    """Under this share of an object's area, or of the usual one, a region is only a piece."""
    speck: float = 0.1
    """Under this share, it says nothing of the object."""
    pair: float = 1.4
    """Over this many usual areas, a blob may hold two objects that overlap."""
    crowd: float = 6.0
    """Over this many times an object's area, a blob is a crowd in which it cannot be placed."""
    waist: float = 0.8
    """Two objects narrow to this share of the slighter one's thickness where they touch."""
    broad_waist: float = 0.9
    """The same for a crowd's worth of area, which is seldom one object."""
    neck: float = 0.45
    """The same while the scale is unknown, so that it is not learnt from a pair."""
    head: float = 0.25
    """The share of a walker's height that lies above the shoulders, with some to spare."""
    near: float = 0.5
    """Lengths between two centres, under which the fit may have exchanged the two."""
    receded: float = 0.38
    """A body that shrinks to this in a shared blob is lost in the distance."""
    neared: float = 2.0
    """One that grows to this and shows no waist was a part of its neighbour."""

    # Shares of the picture
    small: float = 0.001
    """Of its area. Leaves, drops and noise are smaller, so more is asked of what is."""
    large: float = 0.003
    """Of its area. What is larger may count without travelling."""
    close: float = 0.02
    """Of its area. What is larger is a visitor if it stirs."""
    slack: float = 0.03
    """Of its longer side: a distance that is small, however small the object."""

    # Seconds
    moment: float = 0.45
    """For which a prediction holds, and over which a velocity is measured."""
    pause: float = 0.8
    """For which an object may hesitate and still be on its way; also how fast looks are learnt."""
    looks: float = 4.0
    """Over which the size and colours at a segment's end are averaged."""
    patience: float = 8.0
    """For which a half-hidden object keeps its size. What creeps may take twice this for a step."""
    memory: float = 20.0
    """For which a place's clutter counts."""
    gap: float = 3.0
    """The default of `--track-gap`."""
    rest: float = 120.0
    """The same, for an object that faded into the background where it lay."""

    # The filter and the gate
    hits: float = 3.0
    """Observations before a size is believed, and steps before a body has travelled."""
    noise: float = 0.04
    """Lengths: the error of a place measured on a lone blob."""
    fit_noise: float = 2.0
    """How many times worse it is in a shared blob."""
    acceleration: float = 1.1
    """Lengths a second: how far a velocity wanders in a second."""
    first_speed: float = 8.0
    """Lengths a second: the doubt in a new body's velocity, which lets a bird outrun its size."""
    spread: float = 0.2
    """The share of a box's side by which its edges may be off, though its place is right."""
    tint: float = 35.0
    """Grey levels between two colours of one object."""
    gate: float = 3.6
    """The cost of a match that is no better than none. An error of one spread costs about 1."""
    sharing: float = 0.8
    """The cost of joining another body's blob, where that has room."""
    outlier: float = 0.008
    """The density of the fit's uniform term, which takes the patches that are no body's."""
    stiffness: float = 0.1
    """How much of its last heading a turning body keeps in each round of the fit."""

    # Linking
    link: float = 3.0
    """The cost of a link that is no better than none."""
    link_spread: float = 0.4
    """Lengths by which a segment may begin beside where it was expected."""
    drift: float = 0.25
    """The share of the way gone unseen that adds to that."""
    likeness: float = 1.4
    """The weight of size and colour beside motion."""
    size_noise: float = 0.05
    """The least by which an object's area is taken to vary, as a share."""
    colour_noise: float = 3.0
    """The same for its colours, in grey levels."""
    loyalty: float = 0.8
    """What a link gains if the filter itself made it."""
    reward: float = 10.0
    """What a subject's track earns for a second in which its segment is lively."""
    entry: float = 6.0
    """What it pays to begin: more than a near link, so that no subject gets two tracks."""

    # Confirmation
    step: float = 1.5
    """Cells. A smaller move is the mask's jitter."""
    travel: float = 0.4
    """The share of its side by which an object must move. It is never under `hits` steps."""
    unrest: float = 3.0
    """A region has changed only beyond this many times the share of the scene that has."""
    still: float = 0.01
    """Under this share of changed cells, an object has not moved."""
    stirring: float = 0.04
    """The share of changed cells that is a full vote for stirring. It takes over two votes."""
    solid: float = 0.4
    """The least share of its box that an object fills, where it has not travelled to prove it."""
    calm: float = 2.5
    """The most blobs that may lately have come to nothing at a place, without raising doubt."""
    rain: float = 0.15
    """What a fleeting traveller counts for as clutter, everywhere in the picture."""

    # Nuisances
    outline: float = 0.1
    """The least sharpness of an object's rim, from 0 to 1. One that stays put needs more."""
    glimpse: float = 0.33
    """The same for a bright thing that is hardly seen."""
    bright: float = 0.9
    """With this share of it brighter than the background, a thing may be light, or lit closely."""
    familiar: float = 0.6
    """With this share of it in the colours of the background nearby, it may be that, swaying."""
    native: float = 0.85
    """With this share it is, unless it gets a length away."""
    dapple: float = 0.38
    """By so much that share exceeds the sharpness of a fleck of sun among others."""
    steep: float = 0.5
    """The least slope at which snow and rain come down."""
    mostly: float = 0.7
    """The share of a streak of rain that is brighter and new, and of a glint's life by its lamp."""
    thin: float = 0.15
    """The most that a streak is broad, for its height."""
    pale: float = 0.6
    """The least share of a flake that is brighter. Its mask has a rim that may not be."""
    flakes: float = 12.0
    """So many in a dozen seconds are weather."""
    torn: float = 0.7
    """The share of the picture's width that no visitors fill from one frame to the next."""
