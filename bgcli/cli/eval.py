from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from bgcli.cli.console import log, print_json, print_table
from bgcli.cli.options import Argument, Console, command, new_app
from bgcli.errors import UsageError
from bgcli.jobs.run import Settings
from bgcli.jobs.scoring import Counts, find_scenes, mean_measures, score_masks, score_scene
from bgcli.jobs.scoring.boxes import boxes_in
from bgcli.jobs.scoring.runs import table_from
from bgcli.jobs.scoring.spans import Span, events_in, holds_spans, labelled_spans
from bgcli.jobs.scoring.tables import Table, is_table, read_table
from bgcli.jobs.scoring.tracks import score_tracks
from bgcli.jobs.settings import DeviceOptions, LookAheadOptions, ParameterOptions, config_option
from bgcli.jobs.values import words
from bgcli.models import DEFAULT_METHOD
from bgcli.models.groups import choose_methods
from bgcli.options import option

app = new_app()


class EvalOptions(LookAheadOptions, ParameterOptions, DeviceOptions):
    algo: tuple[str, ...] = option(
        (),
        f"May be repeated for a data set of masks. Default: {DEFAULT_METHOD}.",
        read=words(),
        metavar="NAME",
        repeated=True,
    )
    config: tuple[str, ...] = config_option("Run with these settings.")
    subjects: int | None = option(None, "As for `bgcli run`.", 1, 1000)
    seed: int | None = option(None, "For methods that draw at random.", 0, 2**32 - 1)
    iou: float = option(0.5, "Boxes match if they overlap by this much.", 0.001, 1, metavar="SHARE")
    within: float | None = option(None, "Match centres this near instead.", 0, metavar="PIXELS")

    def each_method(self) -> dict[str, Settings]:
        names = ("config", "subjects", "seed", "device", "threads")
        given = {name: getattr(self, name) for name in names}
        given["look_ahead"] = None if self.look_ahead else False  # else a config decides
        algos = self.algo or [Settings.resolve(given).algo or DEFAULT_METHOD]
        return {
            algo: Settings.resolve(given | {"algo": algo, "set": own})
            for algo, own in choose_methods(algos, self.parameters).items()
        }

    def one_method(self) -> Settings:
        settings, *others = self.each_method().values()
        if others:
            raise UsageError("tracks and events are scored for one --algo at a time")
        return settings

    def refuse_to_run(self, name: str) -> None:
        if self.algo or self.parameters or self.config or self.subjects:
            raise UsageError(
                f"--algo, --set, --config and --subjects are for a run; {name} is scored as it is"
            )


@command(app, "eval")
def evaluate(
    first: Annotated[str, Argument("FOUND|DATASET")],
    truth: Annotated[str | None, Argument("TRUTH")] = None,
    *,
    options: EvalOptions,
    console: Console,
) -> None:
    """Score masks, tracks or events against TRUTH: a video or folder with CDnet's labels,
    MOTChallenge text, or a table of spans. For tracks and events, FOUND may be the video itself.

    Or run over a DATASET: a folder of scenes that hold an input and its truth, or a table of spans
    that names its clips.

    bgcli eval mask.mp4 truth.mp4
    bgcli eval objects.csv truth.txt
    bgcli eval dataset --algo gsoc --algo mog2
    bgcli eval spans.csv --config scan
    """
    if truth is None and not is_table(Path(first)):
        _evaluate_scenes(Path(first), options, console)
    elif truth is None:
        _evaluate_events(None, read_table(Path(first)), options, console)
    elif not is_table(Path(truth)):
        options.refuse_to_run(first)
        counts = score_masks(first, truth)
        shown = counts.measures() | {"frames": counts.frames}
        _report(counts.measures() | asdict(counts) if console.json else shown, console.json)
    elif holds_spans(table := read_table(Path(truth))):
        _evaluate_events(Path(first), table, options, console)
    else:
        _report(_track_scores(Path(first), table, options), console.json)


def _found(path: Path, table: str, options: EvalOptions) -> Table:
    if not is_table(path):
        return table_from(path, options.one_method(), table)
    options.refuse_to_run(str(path))
    return read_table(path)


def _track_scores(found: Path, truth: Table, options: EvalOptions) -> dict[str, Any]:
    wanted = boxes_in(truth, is_truth=True)
    if not wanted:
        log.warning("%s holds no truth, so whatever is found counts as false", truth.path)
    boxes = boxes_in(_found(found, "objects", options))
    return asdict(score_tracks(boxes, wanted, iou=options.iou, within=options.within))


def _evaluate_events(
    found: Path | None, truth: Table, options: EvalOptions, console: Console
) -> None:
    spans = labelled_spans(truth)
    clips = list(dict.fromkeys(span.clip for span in spans))
    if found and len(clips) > 1:
        spans = [span for span in spans if Path(span.clip).stem == found.stem]
        clips = list({span.clip for span in spans})
    if not spans or (len(clips) > 1 if found else "" in clips):
        raise UsageError(
            f"{truth.path} does not say which of its spans to score; give it alone with a column "
            "`clip`, or after one clip or its events"
        )
    wrong: list[Span] = []
    with console.progress("clips") as report:
        for done, clip in enumerate(clips):
            report(done, len(clips))
            path = found or truth.path.parent / clip
            events = events_in(_found(path, "events", options))
            wrong += [span for span in spans if span.clip == clip and not span.is_right(events)]
    missed = sum(span.kind == "motion" for span in wrong)
    scores = {"spans": len(spans), "right": len(spans) - len(wrong), "missed": missed}
    scores["false_alarms"] = len(wrong) - missed
    if console.json:
        print_json(scores | {"wrong": [span._asdict() for span in wrong]})
        return
    _report(scores, json=False)
    if wrong:
        print_table(["wrong in", "kind", "start", "end"], wrong)


def _evaluate_scenes(dataset: Path, options: EvalOptions, console: Console) -> None:
    methods, scenes = options.each_method(), find_scenes(dataset)
    masks: dict[str, dict[str, Counts]] = {name: {} for name in methods}
    tracks = {}
    with console.progress("scenes") as report:
        for done, scene in enumerate(scenes):
            report(done, len(scenes))
            if is_table(scene.truth) != is_table(scenes[0].truth):
                raise UsageError(f"{dataset} has truth for masks and for tracks; give one kind")
            if is_table(scene.truth):
                tracks[scene.name] = _track_scores(scene.source, read_table(scene.truth), options)
            else:
                for name, settings in methods.items():
                    masks[name][scene.name] = score_scene(scene, settings)
    if not tracks:
        _report_methods(masks, console.json)
    elif console.json:
        print_json({"scenes": tracks})
    else:
        rows = [[name, *map(_figure, scores.values())] for name, scores in tracks.items()]
        print_table(["scene", *next(iter(tracks.values()))], rows)


def _figure(value: float | None, decimals: int = 3) -> str:
    return "-" if value is None else f"{value:.{decimals * isinstance(value, float)}f}"


def _report(scores: Mapping[str, Any], json: bool) -> None:
    if json:
        print_json(dict(scores))
    else:
        print_table(["measure", "value"], [(name, _figure(x, 4)) for name, x in scores.items()])


def _report_methods(scores: dict[str, dict[str, Counts]], json: bool) -> None:
    means = {name: mean_measures(scenes) for name, scenes in scores.items()}
    first = next(iter(scores))
    if json:
        methods = {
            name: {
                **means[name],
                "scenes": {s: c.measures() | asdict(c) for s, c in scenes.items()},
            }
            for name, scenes in scores.items()
        }
        print_json({"algo": first, **means[first], "methods": methods})
        return
    rows = [
        [scene, *(_figure(each[scene].measures()["f_measure"]) for each in scores.values())]
        for scene in scores[first]
    ]
    labels = {"f_measure": "mean", "precision": "mean precision", "recall": "mean recall"}
    rows += [
        [text, *(_figure(mean[key]) for mean in means.values())] for key, text in labels.items()
    ]
    print_table(["F-measure", *scores], rows)
