import pytest

from bgcli import UsageError
from bgcli.cli.lbp import LbpTrainOptions
from bgcli.jobs.run import Settings
from bgcli.models import METHODS
from bgcli.models.steady.method import Steady
from bgcli.presets import preset_names
from tests.footage import bgcli, clip, ffmpeg

CLEAN = (
    'algo = "mog2"\nmin_area = 30\nroi = [[0, 0, 80, 60], "1,1 9,1 9,9"]\n[mog2]\nhistory = 50\n'
)


def settings_from(tmp_path, content, **given):
    (tmp_path / "a.toml").write_bytes(content.encode() if isinstance(content, str) else content)
    return Settings.resolve(given | {"config": tmp_path / "a.toml"})


def test_a_flag_beats_the_config_which_beats_the_default(tmp_path):
    settings = settings_from(tmp_path, CLEAN, min_area="5", set=["History=9"], step=None)
    assert (settings.algo, settings.min_area, settings.step) == ("mog2", 5, 1)
    assert settings.roi == ("0,0,80,60", "1,1 9,1 9,9") and settings.parameters == {"history": "9"}


def test_a_methods_table_applies_only_to_it(tmp_path):
    assert settings_from(tmp_path, CLEAN).parameters == {"history": 50}
    assert settings_from(tmp_path, CLEAN, algo="gsoc").parameters == {}


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.upper(),
        CLEAN.replace("min_area = 30", 'min-area = " 30"'),
    ],
)
def test_configs_as_people_save_them(tmp_path, content):
    assert settings_from(tmp_path, content) == settings_from(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("algo = mog2", "not valid TOML.*line 1"),
        ("min_aera = 3\nsacle = 2", "'min_aera', 'sacle'; did you mean min_area"),
        ("scale = 'half'", "scale in .*a.toml must be a number"),
        ("format = 2", "upgrade"),
        ("step = 2\nSTEP = 3", "twice"),
        ("[steady]\nhistory = 2\nHistory = 3", "twice"),
        ("gsoc = 3\nalgo = 'gsoc'", "must be a table"),
        ("algo = 'mog2'".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_bad_config_names_the_cause(tmp_path, content, words):
    with pytest.raises(UsageError, match=words):
        settings_from(tmp_path, content)


@pytest.mark.parametrize("name", preset_names())
def test_each_preset_finds_the_square(name, capsys):
    assert Settings.resolve({"config": name}).algo in (*METHODS, None)
    assert bgcli("run", clip("box.mp4"), "--config", name.upper(), "--pad", 0, "--events", "-") == 0
    _, event = capsys.readouterr().out.split()
    assert 5 < float(event.split(",")[1]) < 5.3


def added_up(tmp_path, *contents, **given):
    files = [tmp_path / f"{index}.toml" for index in range(len(contents))]
    for file, content in zip(files, contents, strict=True):
        file.write_text(content)
    return Settings.resolve(given | {"config": files})


def test_configs_add_up_in_the_order_given(tmp_path):
    other = "min_area = 7\nstep = 2\nroi = '5,5,9,9'"
    settings = added_up(tmp_path, CLEAN, other, step=3)
    assert (settings.algo, settings.min_area, settings.step) == ("mog2", 7, 3)
    assert settings.roi == ("5,5,9,9",)
    assert added_up(tmp_path, other, CLEAN).min_area == 30


def test_parameters_add_up_for_the_method_that_is_finally_chosen(tmp_path):
    first = "[mog2]\nhistory = 5\nvar_threshold = 9\n[steady]\nabsorb_after = 3"
    last = "algo = 'mog2'\n[parameters]\nhistory = 6"
    assert added_up(tmp_path, first, last).parameters == {"history": 6, "var_threshold": 9}
    (tmp_path / "near.toml").write_text("neighbours = 1")
    options = LbpTrainOptions.resolve({"out": "m.npz", "config": ["ojala", tmp_path / "near.toml"]})
    assert (options.parameters["var_bins"], options.parameters["neighbours"]) == (16, 1)


def test_lines_and_zones_add_up_by_name_and_keep_their_spelling(tmp_path):
    first = 'zone = { "North-Gate" = "0,0,5,5" }\n[Line]\nA-1 = "0,0,1,1"\na_1 = "0,0,2,2"'
    last = 'line = ["A-1=0,0,3,3", "B=0,0,4,4"]'
    settings = added_up(tmp_path, first, last)
    assert settings.zone == ("North-Gate=0,0,5,5",)
    assert settings.line == ("A-1=0,0,3,3", "a_1=0,0,2,2", "B=0,0,4,4")
    assert added_up(tmp_path, first, "line = []").line == ()
    assert added_up(tmp_path, first, line="C=0,0,5,5").line == ("C=0,0,5,5",)


def test_a_preset_and_a_file_both_apply_and_neither_is_written_over(tmp_path, capsys):
    config = tmp_path / "yard.csv"
    config.write_text('line = { "North-Gate" = "60,0,60,119" }')
    line = ["run", clip("box.mp4"), "--config", config, "--config", "scan"]
    assert bgcli(*line, "--crossings", "-") == 0
    printed = capsys.readouterr()
    assert printed.out.count("North-Gate") == 1 and "200 frames" not in printed.err
    assert bgcli(*line, "--events", config) == 2 and "North-Gate" in config.read_text()


def test_a_preset_does_not_shorten_the_look_ahead_of_subjects(tmp_path, monkeypatch):
    ffmpeg("-f", "lavfi", "-i", "testsrc=s=64x48:r=5:d=40", "-g", 2, tmp_path / "in.mkv")
    pictures = []
    monkeypatch.setattr(
        Steady, "_learn_opening", lambda _, near, far, parks: pictures.append(len(far))
    )
    for config in [], ["--config", "animal"]:
        assert bgcli("run", tmp_path / "in.mkv", "--subjects", 1, *config, "--json") == 0
    assert pictures[0] == pictures[1] > 12
