import re
from collections.abc import Mapping
from typing import Any

from bgcli.cli.console import print_json, print_table
from bgcli.cli.options import Console, command, new_app
from bgcli.devices import available_cores
from bgcli.errors import UsageError
from bgcli.jobs.bench import footage
from bgcli.jobs.bench.methods import frames_needed
from bgcli.jobs.bench.report import benchmark
from bgcli.jobs.settings import (
    DeviceOptions,
)
from bgcli.jobs.values import words
from bgcli.media import check_size, is_stream
from bgcli.models import METHODS
from bgcli.models.groups import choose_methods
from bgcli.options import option

app = new_app()

_MODEL_COLUMNS = {
    "compile s": "compile_seconds",
    "model": "model_fps",
    "host to host": "host_to_host_fps",
    "one frame": "one_frame_fps",
    "OpenCV's": "opencv",
    "its model": "opencv_fps",
    "ratio": "model_ratio",
    "one frame ratio": "one_frame_ratio",
}
_RUN_COLUMNS = {
    "encode": "encode_fps",
    "whole run": "run_fps",
    "OpenCV script": "opencv_run_fps",
    "ratio": "run_ratio",
}
_FEATURE_COLUMNS = {
    "compile s": "compile_seconds",
    "bgcli": "fps",
    "peer": "peer",
    "its rate": "peer_fps",
    "ratio": "ratio",
}


class BenchOptions(DeviceOptions):
    algo: tuple[str, ...] = option(
        (), "May be repeated. Default: every method.", read=words(), metavar="NAME", repeated=True
    )
    input: str | None = option(None, "Default: generated frames.", metavar="VIDEO")
    size: str | None = option(
        None, "Of generated frames. Default: 320x240, 1920x1080 on CUDA.", metavar="WxH"
    )
    rounds: int = option(3, "Timed rounds.", 1, 100)
    whole_runs: bool = option(True, "Also time decoding, encoding and runs.")
    features: bool | None = option(None, "Also time LBP, Haar and matte. Default: without --algo.")


@command(app)
def bench(options: BenchOptions, console: Console) -> None:
    """Measure each stage in frames a second, beside OpenCV if it is installed.

    bgcli bench --algo gsoc --threads 1
    bgcli bench --device cuda --input in.mp4
    """
    source, size, rounds = options.input, options.size, options.rounds
    names, chosen = list(choose_methods(options.algo or list(METHODS), {})), options.open_device()
    if source is None:
        default = "320x240" if chosen.name == "cpu" else "1920x1080"
        frames = footage.generate(*_parse_size(size or default), frames_needed(rounds))
    elif size or is_stream(source):
        raise UsageError("--input must be a file, and keeps its own size; leave out --size")
    else:
        frames = footage.read(source, frames_needed(rounds))
    with console.progress("parts") as show:
        report = benchmark(
            *(frames, source, names, chosen),
            threads=options.threads or available_cores(),
            rounds=rounds,
            whole_runs=options.whole_runs,
            features=not options.algo if options.features is None else options.features,
            progress=show,
        )
    if console.json:
        print_json(report)
    else:
        _print_report(report)


def _parse_size(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*([0-9]{2,5})[xX]([0-9]{2,5})\s*", text)
    if not found or min(int(found[1]), int(found[2])) < 64:
        raise UsageError(f"--size must be like 1280x720, and at least 64x64; got {text!r}")
    check_size("--size", int(found[1]), int(found[2]))
    return int(found[1]), int(found[2])


def _print_report(report: Mapping[str, Any]) -> None:
    print(
        "{device}: {hardware}; threads: {threads}; {frames} frames of {width}x{height}".format(
            **report
        )
    )
    decode, transfer = (_cell(key, report[key]) for key in ("decode_fps", "transfer_fps"))
    print(f"In frames a second. decode: {decode}; transfer to and from a card: {transfer}")
    tables = [
        ("method", report["algos"], _MODEL_COLUMNS),
        ("method", report["algos"], _RUN_COLUMNS),
        ("kernel", report.get("features", {}), _FEATURE_COLUMNS),
    ]
    for title, rows, columns in tables:
        filled = {
            head: key
            for head, key in columns.items()
            if any(row.get(key) is not None for row in rows.values())
        }
        if filled:
            cells = [
                [name, *(_cell(k, row.get(k)) for k in filled.values())]
                for name, row in rows.items()
            ]
            print_table([title, *filled], cells)


def _cell(key: str, value: float | str | None) -> str:
    if value is None or isinstance(value, str):
        return value or "-"
    if key.endswith("ratio"):
        return f"{value:.1f}x"
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"
