"""Every option of `run`, declared once for the command line, configs and the API."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from bgcli.errors import UsageError
from bgcli.jobs.options import (
    Option,
    flag,
    number,
    option,
    regions,
    share,
    switch,
    text,
    time,
    whole,
    word,
    words,
)
from bgcli.media import Name
from bgcli.models import DEFAULT_METHOD, METHODS, method_named
from bgcli.parameters import respelt
from bgcli.presets import check_keys, key_name, load_config, parse_assignments

OUTPUTS = (
    *("out", "overlay", "cutout", "background"),
    *("objects", "events", "activity", "clips", "save_model"),
)


@dataclass(frozen=True)
class Settings:
    # What to write
    out: str | None = option(
        None, text, "MASK", "Exact masks: .mp4, .mkv, a folder/ of PNGs, or frames/%06d.png."
    )
    overlay: str | None = option(None, text, "FILE", "The video with motion marked, and its sound.")
    draw: tuple[str, ...] = option(
        ("mask",),
        words("mask", "boxes", "tracks", "time"),
        "LIST",
        "What the overlay shows, from mask,boxes,tracks,time.",
    )
    cutout: str | None = option(
        None, text, "FILE", "Only what moves: transparent in .webm, .mov and PNG, on black in .mp4."
    )
    background: str | None = option(
        None, text, "FILE", "The learnt background: an image of the last, or a video of all."
    )
    objects: str | None = option(None, text, "FILE", "Boxes and tracks: .csv, .jsonl or -.")
    events: str | None = option(None, text, "FILE", "Periods of motion: .csv, .jsonl or -.")
    activity: str | None = option(
        None, text, "FILE", "The moving share of each frame: .csv, .jsonl, -, or a .png chart."
    )
    clips: str | None = option(None, text, "DIR", "One video for each event, with sound.")

    # The model
    algo: str | None = option(
        None, word, "NAME", f"The method: {', '.join(METHODS)}. Default: {DEFAULT_METHOD}."
    )
    learning_rate: float | None = option(
        None, number(0, 1), "RATE", "0 freezes the model. Default: the method's own."
    )
    plate: str | None = option(
        None, text, "IMAGE", "Start from this picture of the same scene, empty."
    )
    load_model: str | None = option(None, text, "FILE", "Go on from a saved model.")
    save_model: str | None = option(None, text, "FILE", "Save the model at the end, as .npz.")
    reset_above: float | None = option(
        None, share, "SHARE", "Relearn the scene when more than this share of it changes."
    )
    seed: int = option(0, whole(0, 2**32 - 1), "N", "For methods that draw random numbers.")
    shadows: bool = option(True, switch, "", "Mark shadows as 127, or as background.")

    # Clean-up
    median: int = option(0, whole(0), "N", "Smooth the mask with an NxN median.")
    open: int = option(0, whole(0), "N", "Remove specks narrower than N pixels.")
    close: int = option(0, whole(0), "N", "Fill gaps narrower than N pixels.")
    min_area: int = option(0, whole(0, 2**31 - 1), "N", "Remove objects of under N source pixels.")

    # Where and when
    roi: tuple[str, ...] = option(
        (), regions, "REGION", "Look only here: X,Y,W,H, a polygon X,Y,X,Y,X,Y..., or a mask image."
    )
    ignore: tuple[str, ...] = option(
        (), regions, "REGION", "Never look here. Both may be repeated."
    )
    scale: float = option(1.0, number(0.001, 1), "S", "Work on smaller frames, which is faster.")
    max_size: int | None = option(
        None, whole(16), "N", "Shrink frames whose longer side is over N pixels."
    )
    grey: bool = option(False, switch, "", "Work on brightness alone, which is faster.")
    start: float | None = option(None, time, "TIME", "Seconds, or a clock time such as 1:30.")
    end: float | None = option(None, time, "TIME", "Stop before this time.")
    step: int = option(1, whole(1, 10**9), "N", "Use every Nth frame.")
    fps: float | None = option(None, number(0.001, 100_000), "RATE", "For images. Default: 25.")

    # Events and objects
    min_share: float = option(
        0.001, share, "SHARE", "A frame has motion when this share of the region moves."
    )
    min_event: float = option(0.1, time, "TIME", "Drop events shorter than this.")
    max_gap: float = option(1.0, time, "TIME", "A longer pause ends an event.")
    pad: float = option(0.0, time, "TIME", "Add this before and after each event.")
    track_gap: float = option(1.0, time, "TIME", "How long an unseen object keeps its track.")
    classify: str | None = option(
        None, text, "MODEL", "Label objects with a model from `lbp train` or `haar train`."
    )

    # Live sources
    drop: bool = option(True, switch, "", "Skip frames of a live source to keep up with it.")
    retry: float = option(30.0, time, "TIME", "How long to try to restore a lost connection.")

    # These never change results.
    device: str = option("auto", word, "DEVICE", "auto, cpu, cuda or cuda:N. Only auto falls back.")
    threads: int | None = option(None, whole(1, 1024), "N", "CPU threads. Default: every core.")
    batch: int | None = option(None, whole(1), "N", "Frames at a time. It never changes results.")

    parameters: Mapping[str, object] = field(default_factory=dict)  # of the method

    def __post_init__(self) -> None:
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
        if self.classify and not (self.objects or (self.overlay and "boxes" in self.draw)):
            raise UsageError("--classify labels objects; add --objects, or --overlay --draw boxes")

    @property
    def outputs(self) -> dict[str, str]:
        return {name: value for name in OUTPUTS if (value := getattr(self, name))}


OPTIONS: dict[str, Option] = {f.name: f.metadata["option"] for f in fields(Settings) if f.metadata}
_NEGATED = {f"no_{name}": name for name, declared in OPTIONS.items() if not declared.metavar}
_PARAMETER_TABLES = ("set", "parameters")


def resolve_settings(given: Mapping[str, Any], config: Name | None = None) -> Settings:
    """Settings from what is `given`, then from the config, then the defaults. None is unset."""
    stored = load_config(config)
    check_keys(stored, [*OPTIONS, *_NEGATED, *_PARAMETER_TABLES, *METHODS], config)
    values = _converted(stored, f" in {config}") | _converted(given, "")
    # A table named after a method applies only to it, so that --algo can overrule a config.
    method = values.get("algo", "" if "load_model" in values else DEFAULT_METHOD)
    tables = [stored.get(name) for name in (*_PARAMETER_TABLES, method)]
    tables += [given.get(name) for name in _PARAMETER_TABLES]
    # As with `create`, a call may give the method's parameters as keywords.
    declared = {parameter.name for known in METHODS.values() for parameter in known.declared}
    given = respelt(given, declared)
    keywords = {key: given[key] for key in given if key in declared and key not in OPTIONS}
    check_keys(given.keys() - keywords, [*OPTIONS, *_NEGATED, *_PARAMETER_TABLES], "run")
    tables.append(keywords)
    parameters: dict[str, Any] = {}
    for table in tables:
        parameters |= respelt(_parameters(table), declared)
    if misplaced := sorted((parameters.keys() - declared) & {*OPTIONS, "clean_up", "path"}):
        raise UsageError(f"{misplaced[0]} is no parameter of a method; see `bgcli run --help`")
    return Settings(**values, parameters=parameters)


def _converted(given: Mapping[str, Any], where: str) -> dict[str, Any]:
    values = {}
    for key, value in given.items():
        name = f"{key}{where}" if where else flag(key)
        if value is not None and key in OPTIONS:
            values[key] = OPTIONS[key].convert(value, name)
        elif value is not None and key in _NEGATED:
            values[_NEGATED[key]] = not switch(value, name)
    return values


def _parameters(table: object) -> Mapping[str, object]:
    if table is None:
        return {}
    if isinstance(table, Mapping):
        return {key_name(str(key)): value for key, value in table.items()}
    if isinstance(table, str):
        return parse_assignments([table])
    if isinstance(table, list | tuple):
        return parse_assignments(map(str, table))
    raise UsageError(f"a method's parameters must be a table of names and values, got {table!r}")
