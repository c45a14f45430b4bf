import pytest

from bgcli import UsageError
from bgcli.jobs.run import Settings
from bgcli.models import METHODS
from bgcli.presets import preset_names
from tests.footage import bgcli, clip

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
