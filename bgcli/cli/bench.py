import re
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from bgcli.cli.console import print_json, print_table, progress, show_messages
from bgcli.cli.options import Device, Json, Quiet, Threads, new_app
from bgcli.devices import available_cores, get_device
from bgcli.errors import UsageError
from bgcli.jobs.bench import footage
from bgcli.jobs.bench.methods import frames_needed
from bgcli.jobs.bench.report import benchmark
from bgcli.media import is_stream
from bgcli.media.reading.reader import check_size
from bgcli.models import METHODS
from bgcli.models.groups import choose_methods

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


@app.command()
def bench(
    algos: Annotated[
        list[str] | None,
        typer.Option("--algo", metavar="NAME", help="May be repeated. Default: every method."),
    ] = None,
    source: Annotated[
        str | None, typer.Option("--input", metavar="VIDEO", help="Default: generated frames.")
    ] = None,
    size: Annotated[
        str | None,
        typer.Option(
            metavar="WxH", help="Of generated frames. Default: 320x240, 1920x1080 on CUDA."
        ),
    ] = None,
    rounds: Annotated[int, typer.Option(metavar="N", min=1, max=100, help="Timed rounds.")] = 3,
    whole_runs: Annotated[bool, typer.Option(help="Also time decoding, encoding and runs.")] = True,
    features: Annotated[
        bool | None, typer.Option(help="Also time LBP, Haar and matte. Default: without --algo.")
    ] = None,
    device: Device = "auto",
    threads: Threads = None,
    quiet: Quiet = False,
    json: Json = False,
) -> None:
    """Measure each stage in frames a second, beside OpenCV if it is installed.

    \b
    bgcli bench --algo gsoc --threads 1
    bgcli bench --device cuda --input in.mp4
    """
    show_messages(quiet)
    names, chosen = list(choose_methods(algos or list(METHODS), {})), get_device(device, threads)
    if source is None:
        default = "320x240" if chosen.name == "cpu" else "1920x1080"
        frames = footage.generate(*_parse_size(size or default), frames_needed(rounds))
    elif size or is_stream(source):
        raise UsageError("--input must be a file, and keeps its own size; leave out --size")
    else:
        frames = footage.read(source, frames_needed(rounds))
    with progress(quiet, "parts") as show:
        report = benchmark(
            *(frames, source, names, chosen),
            threads=threads or available_cores(),
            rounds=rounds,
            whole_runs=whole_runs,
            features=not algos if features is None else features,
            progress=show,
        )
    if json:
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
