from dataclasses import asdict
from typing import Annotated

from bgcli.cli.console import exit_if_damaged, how_much_was_decoded, log, print_json
from bgcli.cli.options import Argument, Console, command, new_app
from bgcli.jobs.batch import BatchOptions, run_batch
from bgcli.jobs.run import Settings

app = new_app()

_NAMED = 5  # files in the last line; the report has them all


@command(app, in_panels=True)
def batch(
    inputs: Annotated[list[str], Argument("INPUT")],
    options: BatchOptions,
    settings: Settings,
    console: Console,
) -> None:
    """Run on many videos, each by itself. INPUT is a file, a folder (searched at any depth, and
    mirrored in DIR), or a list of paths (.txt, or - for standard input).

    Each output is a name inside DIR, made with {stem}, {name} or {parent}. With none, each file
    gets {stem}.mask.mp4. A second run skips the files that are done.

    bgcli batch footage --out-dir results --config scan --events '{stem}.csv'
    """
    with console.progress("files") as advance:
        summary = run_batch(inputs, settings, options, advance)
    if console.json:
        print_json(asdict(summary))
    decoded = (
        how_much_was_decoded(summary.decoded, summary.why_decoded) if settings.shortest else ""
    )
    line = (
        f"{summary.ok} ok, {summary.damaged} damaged, {summary.failed} failed "
        f"({summary.skipped} already done) in {summary.seconds:.1f} s{decoded}; "
        f"see {summary.report}"
    )
    if summary.passed_over:
        log.warning("%s; passed over %s", line, _passed_over(summary.passed_over))
    else:
        log.info("%s", line)
    exit_if_damaged(summary.damaged or summary.failed)


def _passed_over(reasons: dict[str, str]) -> str:
    parts = []
    for reason in dict.fromkeys(reasons.values()):
        names = [name for name in reasons if reasons[name] == reason]
        more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
        parts.append(f"{', '.join(names[:_NAMED])}{more} ({reason})")
    return " and ".join(parts)
