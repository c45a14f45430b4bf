"""`eval` of tracks and events, with truth as people and spreadsheets save it."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.footage import bgcli, clip, rows

EVENTS = "event,start,end\n1,1.2,1.4\n2,5,6\n"
SPANS = "kind,start,end\nquiet,1.5,4.125\nmotion,5.5,70\nmotion,80,90\n"
BOXES = "1,1,11,21,4,4.5,1\n2,1,12,21,4,4.5,1\n2,2,50,50,4,4.5,0\n"
OBJECTS = "frame,track,x,y,width,height\n0,7,10,20,4,4.5\n1,7,11,20,4,4.5\n"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def evaluate(found, truth, *options):
    Path("found.csv").write_text(found)
    Path("truth.csv").write_bytes(truth if isinstance(truth, bytes) else truth.encode())
    return bgcli("eval", "found.csv", "truth.csv", "--json", *options)


def with_decimal_commas(text):
    return text.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "truth",
    [
        SPANS,
        SPANS.replace("70", "7.00E+01"),
        with_decimal_commas(SPANS),
        "\ufeffsep=;\r\n" + with_decimal_commas(SPANS).replace("\n", "\r\n;;\r\n"),
        "Yard, May,\n\n# by Ann\n" + SPANS.upper() + "# more to come\n",
        SPANS.replace(",", "\t").replace(".", ","),
        'End, Note, Start, Kind\n4.125, "a\nb, c", "1.5", quiet\n'
        '1:10,"1,2",5.5,motion\n90,,80,motion',
    ],
)
def test_spans_as_they_are_saved(capsys, truth):
    assert evaluate(EVENTS, truth) == 0
    scores = json.loads(capsys.readouterr().out)
    assert (scores["spans"], scores["right"]) == (3, 2)
    assert scores["wrong"] == [{"clip": "", "kind": "motion", "start": 80, "end": 90}]


@pytest.mark.parametrize("truth", [EVENTS, "start,end\n1,2\n5,6"])
def test_events_and_bare_spans_are_motion(capsys, truth):
    assert evaluate(EVENTS, truth) == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out)["right"] == 2
    assert ("taken as motion" in printed.err) == (truth != EVENTS)


@pytest.mark.parametrize(
    "truth",
    [
        BOXES,
        with_decimal_commas(BOXES),
        BOXES.replace(",", " "),
        "frame,id,bb_left,bb_top,bb_width,bb_height,conf\n" + BOXES,
        OBJECTS,
    ],
)
def test_boxes_as_they_are_saved_count_from_1(capsys, truth):
    assert evaluate(OBJECTS, truth, "--iou", 0.99) == 0
    assert json.loads(capsys.readouterr().out)["mota"] == 1


@pytest.mark.parametrize(
    ("found", "truth", "words"),
    [
        (EVENTS, SPANS.replace("kind", "type"), "no column kind, only type"),
        (EVENTS, SPANS.replace("kind", "event"), "no column kind"),
        (EVENTS, SPANS.replace("start", "begin"), "no column start"),
        (EVENTS, SPANS.replace("80,90", "90,80"), "line 4 of truth.csv runs backward"),
        (EVENTS, "start,end,kind\n1,2,quiet\n5,6\n", "line 3 of truth.csv has the kind ''"),
        (EVENTS, "kind,start,end\nquiet,1,5,4,5\n", "5 cells for 3 columns"),
        (EVENTS, 'kind,start,end\nquiet,1,"1,234"\n', "may be thousands"),
        (EVENTS, "kind;start;end\nquiet;0,5;1.234\n", "may be thousands"),
        (EVENTS, "kind,start,end,end\nquiet,1,2,3\n", "column end twice"),
        (EVENTS, 'kind,start,end,note\nquiet,1,2,"a\nquiet,3,4,b\n', "check its quotes"),
        (EVENTS, "video,kind,start,end\na,quiet,1,2\nb,quiet,1,2\n", "call that column clip"),
        (EVENTS, "clip,kind,start,end\nfound,quiet,1,2\n,quiet,3,4\n", "has no clip"),
        (EVENTS, "kind,start,end\n", "has no spans"),
        (EVENTS, "", "holds no truth"),
        (EVENTS, "quiet,1,2\n", "give it a header"),
        (EVENTS, SPANS.encode("utf-16"), "UTF-8"),
        ("input,start,end\na,1,2\nb,5,6\n", SPANS, "several videos"),
        (OBJECTS, BOXES + "2,1,9,9,4,4\n", "second box of id 1 in frame 2"),
        (OBJECTS, "0,1,9,9,4,4\n", "count frames from 1"),
        (OBJECTS, "1.5,1,9,9,4,4\n", "whole number"),
        (OBJECTS, "1,1,9,9,-4,4\n", "below 0"),
        (OBJECTS, BOXES + "3,1,9,n/a,4,4\n", "line 4 of truth.csv has the y 'n/a'"),
    ],
)
def test_what_would_be_scored_wrongly_is_refused_with_its_cause(capsys, found, truth, words):
    assert evaluate(found, truth) == 1
    assert words in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:Operation with tuple is deprecated")  # in motmetrics
def test_mot_counts_from_1_as_py_motmetrics_reads_it(capsys):
    motmetrics = pytest.importorskip("motmetrics")
    assert bgcli("run", clip("box.mp4"), "--mot", "mot.txt", "--objects", "objects.csv") == 0
    boxes = [[row[name] for name in ("x", "y", "width", "height")] for row in rows("objects.csv")]
    read = motmetrics.io.loadtxt("mot.txt", fmt="mot15-2D")
    assert len(boxes) > 50 and read[["X", "Y", "Width", "Height"]].values.tolist() == boxes
    assert bgcli("eval", "objects.csv", "mot.txt", "--iou", 0.999, "--json") == 0
    assert json.loads(capsys.readouterr().out)["mota"] == 1


def test_the_measures_are_those_of_py_motmetrics(capsys):
    motmetrics = pytest.importorskip("motmetrics")
    draws, oracle = np.random.default_rng(0), motmetrics.MOTAccumulator(auto_id=True)
    places, texts = draws.uniform(20, 60, (5, 2)), ["", ""]
    for frame in range(1, 61):
        places += draws.normal(0, 2, places.shape)
        found = places + draws.normal(0, 2, places.shape)
        seen, shown = (np.flatnonzero(draws.random(5) < 0.9) for _ in range(2))
        tracks = (shown + frame // 25) % 5
        squares = ((places[seen, None] - found[shown]) ** 2).sum(axis=2)
        oracle.update(seen, tracks, np.where(squares <= 25, squares, np.nan))
        for side, (numbers, points) in enumerate([(tracks, found[shown]), (seen, places[seen])]):
            pairs = zip(numbers, points, strict=True)
            texts[side] += "".join(f"{frame},{n},{x},{y},8,8\n" for n, (x, y) in pairs)
    names = ["mota", "idf1", "precision", "recall", "misses", "false_positives", "switches"]
    theirs = [*names[:4], *(f"num_{name}" for name in names[4:])]
    expected = motmetrics.metrics.create().compute(oracle, metrics=theirs).iloc[0].tolist()
    assert evaluate(*texts, "--within", 5) == 0
    scores = json.loads(capsys.readouterr().out)
    assert [scores[name] for name in names] == pytest.approx(expected) and scores["switches"] > 5
