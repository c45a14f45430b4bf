import typer

from bgcli.cli.console import print_json, print_table
from bgcli.cli.options import JsonOption, command, new_app
from bgcli.devices import get_device
from bgcli.jobs.diagnosis import Finding, diagnose

app = new_app()


@command(app)
def doctor(console: JsonOption) -> None:
    """Check ffmpeg, CuPy, the driver, the card and its decoder, ONNX Runtime and the compile cache.

    The exit status is 1 if ffmpeg is unusable; bgcli works without the rest.
    """
    findings, device = diagnose(), get_device("auto")
    if console.json:
        parts = {
            f.part: {"ok": not f.remedy, "detail": f.detail, "remedy": f.remedy} for f in findings
        }
        print_json({"device": device.name, "reason": device.reason, **parts})
    else:
        rows = [(f.part, _state(f), f.detail, f.remedy) for f in findings]
        print_table(["part", "state", "detail", "remedy"], rows)
        print(f"--device auto uses {device.name}: {device.reason}")
    if any(finding.part == "ffmpeg" and finding.remedy for finding in findings):
        raise typer.Exit(1)


def _state(finding: Finding) -> str:
    if not finding.remedy:
        return "ok"
    return "optional" if finding.part in ("cupy", "driver", "card", "decoder") else "missing"
