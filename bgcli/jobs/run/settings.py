"""Every option of `run`, declared once for the command line, configs and the API."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from bgcli.errors import UsageError
from bgcli.jobs.settings import ConfigOptions, JobOptions, LookAheadOptions, WorkerOptions
from bgcli.jobs.values import clock, named_places, region, share, time, value_range, word, words
from bgcli.media import is_image
from bgcli.models import DEFAULT_METHOD, METHODS, method_named
from bgcli.options import Panel, option

TABLES = ("objects", "events", "starts", "activity", "tracks", "crossings", "counts")
OUTPUTS = (
    *("out", "overlay", "cutout", "background", *TABLES, "mot"),
    *("clips", "review", "reel", "heat_map", "save_model", "index"),
)


class Settings(LookAheadOptions, WorkerOptions, JobOptions, ConfigOptions):
    owner = "run"
    parameter_names = frozenset().union(
        *(each.parameter_class.declared for each in METHODS.values())
    )
    sections = tuple(METHODS)

    out: str | None = option(
        None,
        "Exact masks: .mp4, .mkv, a folder/ of PNGs, or frames/%06d.png.",
        metavar="MASK",
        panel=Panel.VIDEOS,
    )
    overlay: str | None = option(
        None, "The video with motion marked, and its sound.", panel=Panel.VIDEOS
    )
    draw: tuple[str, ...] = option(
        ("mask", "regions"),
        "What the overlay shows, from mask,boxes,tracks,time,regions.",
        read=words("mask", "boxes", "tracks", "time", "regions"),
        metavar="LIST",
        panel=Panel.VIDEOS,
    )
    cutout: str | None = option(
        None,
        "Only what moves: transparent in .webm, .mov and PNG, on black in .mp4.",
        panel=Panel.VIDEOS,
    )
    background: str | None = option(
        None, "The learnt background: an image of the last, or a video of all.", panel=Panel.VIDEOS
    )
    heat_map: str | None = option(
        None, "A picture of where things moved, and for how long.", panel=Panel.VIDEOS
    )

    algo: str | None = option(
        None,
        f"The method: {', '.join(METHODS)}. Default: {DEFAULT_METHOD}.",
        read=word,
        metavar="NAME",
        panel=Panel.METHOD,
    )

    events: str | None = option(None, "Periods of motion: .csv, .jsonl or -.", panel=Panel.EVENTS)
    clips: str | None = option(
        None, "One video for each event, with sound.", metavar="DIR", panel=Panel.EVENTS
    )
    review: str | None = option(
        None,
        "A page that shows and plays the events: DIR/index.html.",
        metavar="DIR",
        panel=Panel.EVENTS,
    )
    reel: str | None = option(
        None, "The events joined into one video, with boxes and times.", panel=Panel.EVENTS
    )
    starts: str | None = option(
        None, "A row as each event begins: .csv, .jsonl or -.", panel=Panel.EVENTS
    )
    activity: str | None = option(
        None,
        "The moving share of each frame: .csv, .jsonl, -, or a .png chart.",
        panel=Panel.EVENTS,
    )
    clip_codec: str = option(
        "source",
        "source copies H.264 and H.265 into clips; h264 makes every clip H.264.",
        choices=("source", "h264"),
        panel=Panel.EVENTS,
    )
    min_event: float | None = option(
        None,
        "Drop events shorter than this. Default: 0, or 0.1 with --min-share.",
        read=time,
        panel=Panel.EVENTS,
    )
    max_gap: float = option(1.0, "A longer pause ends an event.", read=time, panel=Panel.EVENTS)
    pad: float = option(0.0, "Add this before and after each event.", read=time, panel=Panel.EVENTS)
    min_share: float | None = option(
        None,
        "Make events of frames in which this share moves, and not of tracks.",
        read=share,
        panel=Panel.EVENTS,
    )

    objects: str | None = option(None, "Boxes and tracks: .csv, .jsonl or -.", panel=Panel.TRACKS)
    tracks: str | None = option(
        None, "Each track's distance, speed and time in each zone.", panel=Panel.TRACKS
    )
    mot: str | None = option(None, "Boxes and tracks as MOTChallenge text.", panel=Panel.TRACKS)
    subjects: int | None = option(
        None, "There are N animals or people, and they stay in view.", 1, 1000, panel=Panel.TRACKS
    )
    track_gap: float | None = option(
        None,
        "How long an unseen object keeps its track. Default: 3, or more at rest.",
        read=time,
        panel=Panel.TRACKS,
    )
    classify: str | None = option(
        None,
        "Label objects with a model from `lbp train` or `haar train`.",
        metavar="MODEL",
        panel=Panel.TRACKS,
    )

    line: tuple[str, ...] = option(
        (),
        "Count what crosses this line. May be repeated.",
        read=named_places,
        metavar="NAME=X1,Y1,X2,Y2",
        repeated=True,
        panel=Panel.COUNTS,
    )
    counts: str | None = option(
        None, "The number of crossings for each line, direction and interval.", panel=Panel.COUNTS
    )
    crossings: str | None = option(None, "A row for each crossing of a --line.", panel=Panel.COUNTS)
    interval: float | None = option(
        None, "Give --counts for each span of this length.", read=time, panel=Panel.COUNTS
    )
    zone: tuple[str, ...] = option(
        (),
        "Time each track in this region. May be repeated.",
        read=named_places,
        metavar="NAME=REGION",
        repeated=True,
        panel=Panel.COUNTS,
    )
    ground: tuple[str, ...] = option(
        (),
        "Real units: a known length X1,Y1,X2,Y2=LENGTH, or four known points X,Y=U,V.",
        read=region,
        metavar="POINTS=REAL",
        repeated=True,
        panel=Panel.COUNTS,
    )

    roi: tuple[str, ...] = option(
        (),
        "Look only here: X,Y,W,H, a polygon X,Y,X,Y,X,Y..., or a mask image.",
        read=region,
        repeated=True,
        panel=Panel.SELECTION,
    )
    ignore: tuple[str, ...] = option(
        (),
        "Never look here. Both may be repeated.",
        read=region,
        repeated=True,
        panel=Panel.SELECTION,
    )
    clock: str | None = option(
        None,
        "The date and time of the start, or a pattern such as %Y%m%d_%H%M%S for the files' names.",
        read=clock,
        metavar="TIME",
        panel=Panel.SELECTION,
    )

    index: str | None = option(
        None,
        "Keep what was measured. `bgcli run FILE` then answers without the video.",
        panel=Panel.SPEED,
    )
    shortest: float | None = option(
        None,
        "The briefest visit that must be found. Quiet stretches are then not decoded.",
        read=time,
        panel=Panel.SPEED,
    )
    skim: float | None = option(
        None,
        "Use about this many frames a second, and decode fewer.",
        0.001,
        1000,
        metavar="RATE",
        panel=Panel.SPEED,
    )
    step: int = option(1, "Use every Nth frame.", 1, 10**9, panel=Panel.SPEED)
    max_size: int | None = option(
        None, "Shrink frames whose longer side is over N pixels.", 16, panel=Panel.SPEED
    )
    grey: bool = option(False, "Work on brightness alone, which is faster.", panel=Panel.SPEED)
    decoder: str = option(
        "software",
        "cuda decodes files on the card. It spares the CPU, but may pass over damage.",
        choices=("software", "cuda"),
        panel=Panel.SPEED,
    )

    min_area: int = option(
        0, "Remove objects of under N source pixels.", 0, 2**31 - 1, panel=Panel.CLEAN_UP
    )
    median: int = option(0, "Smooth the mask with an NxN median.", 0, panel=Panel.CLEAN_UP)
    open: int = option(0, "Remove specks narrower than N pixels.", 0, panel=Panel.CLEAN_UP)
    close: int = option(0, "Fill gaps narrower than N pixels.", 0, panel=Panel.CLEAN_UP)
    shadows: bool = option(True, "Mark shadows as 127, or as background.", panel=Panel.CLEAN_UP)

    plate: str | None = option(
        None,
        "Start from this picture of the same scene, empty.",
        metavar="IMAGE",
        panel=Panel.MODEL,
    )
    learning_rate: float | None = option(
        None,
        "0 freezes the model. Default: the method's own.",
        0,
        1,
        metavar="RATE",
        panel=Panel.MODEL,
    )
    load_model: str | None = option(None, "Go on from a saved model.", panel=Panel.MODEL)
    save_model: str | None = option(
        None,
        "Save the model as .npz. A live run saves it often, and goes on from it.",
        panel=Panel.MODEL,
    )
    reset_above: float | None = option(
        None,
        "Relearn the scene when more than this share of it changes.",
        read=share,
        panel=Panel.MODEL,
    )
    seed: int = option(0, "For methods that draw random numbers.", 0, 2**32 - 1, panel=Panel.MODEL)

    fps: float | None = option(
        None,
        "For images, and raw streams that state none. Default: 25.",
        0.001,
        100_000,
        metavar="RATE",
        panel=Panel.SOURCE,
    )
    range: tuple[float, float] | None = option(
        None,
        "The values of deep data that become black and white. Default: those in use.",
        read=value_range,
        metavar="LOW,HIGH",
        panel=Panel.SOURCE,
    )
    drop: bool = option(
        True, "Skip frames of a live source to keep up with it.", panel=Panel.SOURCE
    )
    retry: float = option(
        30.0, "How long to try to restore a lost connection.", read=time, panel=Panel.SOURCE
    )
    trust: str | None = option(
        None,
        "A camera's own certificate: its file, or its SHA-256 fingerprint.",
        metavar="FILE|HEX",
        panel=Panel.SOURCE,
    )
    address: str | None = option(
        None,
        "In a config, where `ps` does not show it: what to read if INPUT is left out.",
        metavar="ADDRESS",
        panel=Panel.SOURCE,
    )

    @classmethod
    def section(cls, values: Mapping[str, Any]) -> str:
        """A table named after a method applies only to it, so that --algo can overrule a config."""
        return str(values.get("algo", "" if "load_model" in values else DEFAULT_METHOD))

    def check(self) -> None:
        WorkerOptions.check(self)
        strangers = self.parameters.keys() - self.parameter_names
        if misplaced := strangers & {*self.declared, "clean_up", "path"}:
            raise UsageError(
                f"{min(misplaced)} is no parameter of a method; see `bgcli run --help`"
            )
        if self.algo is not None:
            method_named(self.algo)
        if self.plate and self.load_model:
            raise UsageError("--plate and --load-model both say where to start; give only one")
        if self.seed and self.load_model:
            raise UsageError("a saved model goes on with its own seed; leave out --seed")
        if self.reset_above is not None and not 0 < self.reset_above < 1:
            raise UsageError(f"--reset-above must be between 0 and 1, got {self.reset_above}")
        if self.reset_above is not None and self.learning_rate == 0:
            raise UsageError("--reset-above relearns, and --learning-rate 0 freezes; give only one")
        if self.interval is not None and self.interval < 0.001:
            raise UsageError("--interval must be at least a millisecond")

    def with_absolute_paths(self) -> Self:
        """Of the files that it reads, for a worker that may have another current folder."""

        def absolute(region: str) -> str:
            return str(Path(region).absolute()) if is_image(region) else region

        changes: dict[str, Any] = {
            name: str(Path(path).absolute())
            for name in ("plate", "load_model", "classify")
            if (path := getattr(self, name))
        }
        changes |= {name: tuple(map(absolute, getattr(self, name))) for name in ("roi", "ignore")}
        zones = (zone.partition("=") for zone in self.zone)
        changes["zone"] = tuple(f"{name}={absolute(region)}" for name, _, region in zones)
        return self.changed(config=(), **changes)

    @property
    def shows_tracks(self) -> bool:
        return bool(self.overlay and (self.line or {"boxes", "tracks"} & set(self.draw)))

    @property
    def needs_one_pass(self) -> bool:
        """Whether an option says how the model starts, learns or ends."""
        is_steered = self.learning_rate is not None or self.reset_above is not None
        is_given = bool(self.plate or self.load_model or not self.look_ahead)
        return is_steered or is_given or bool(self.save_model)

    @property
    def outputs(self) -> dict[str, str]:
        return {name: value for name in OUTPUTS if (value := getattr(self, name))}
