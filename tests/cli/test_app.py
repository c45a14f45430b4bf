import os
import pty
import re
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from bgcli.cli.app import COMMANDS, app
from bgcli.cli.console import one_line
from bgcli.jobs.run import Settings
from bgcli.options import Panel
from tests.footage import BGCLI, bgcli, clip


def help_of(capsys, *words):
    assert bgcli(*words, "-h") == 0
    return capsys.readouterr().out


def test_version_and_help(capsys):
    assert bgcli("--version") == 0 and capsys.readouterr().out.startswith("bgcli 0.")
    assert re.findall(r"^\W (\w+)  ", help_of(capsys), re.MULTILINE) == list(COMMANDS)
    assert bgcli() == 2
    printed = capsys.readouterr()
    assert "doctor" in printed.err and not printed.out
    assert bgcli("rnu") == 2 and "choose from run" in capsys.readouterr().err


def test_it_is_a_typer_application():
    assert isinstance(app, typer.Typer)
    result = CliRunner().invoke(app, ["algos", "mog2"])
    assert result.exit_code == 0 and "history" in result.output


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_that_fits_80_columns(capsys, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "80")
    text = help_of(capsys, command)
    assert f"Usage: bgcli {command}" in text
    assert "\N{HORIZONTAL ELLIPSIS}" not in text and "<bool>" not in text


@pytest.mark.parametrize(("command", "first"), [("run", Panel.VIDEOS), ("batch", Panel.BATCH)])
def test_long_help_is_in_panels_and_loses_no_word_to_markup(capsys, monkeypatch, command, first):
    monkeypatch.setenv("COLUMNS", "300")
    text = help_of(capsys, command)
    titles = re.findall(r"^\W\W (\w[\w -]*) \W+$", text, re.MULTILINE)
    assert titles == list(Panel)[list(Panel).index(first) :]
    assert all(each.help in text for each in Settings.declared.values())
    assert text.index(Panel.COUNTS) < text.index(" --line ") < text.index(Panel.SELECTION)


def test_help_imports_only_what_it_shows():
    script = (
        "import sys; from bgcli.cli.app import execute\n"
        "for line in ('--help', 'lbp --help'): assert execute(line.split()) == 0\n"
        "assert 'numpy' not in sys.modules\n"
        "for line in ('run --help', 'batch --help'): assert execute(line.split()) == 0\n"
        "assert not {'llvmlite', 'cupy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)


def test_piped_help_is_plain_text_in_any_environment():
    environment = os.environ | {"GITHUB_ACTIONS": "true", "PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*BGCLI, "lbp", "map", "-h"], env=environment, capture_output=True)
    assert done.returncode == 0 and b" --overwrite " in done.stdout and b"\x1b" not in done.stdout


def test_help_into_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*BGCLI, "--help"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run --[/red]", "No such option: --[/red]"),
        ("run --out", "requires an argument; see `bgcli run --help`"),
        ("run [/red]\udcff --json", r"[/red]\udcff"),
        ("lbp [/red]", "'[/red]'; see `bgcli lbp --help`"),
        ("lbp map in.png", "'--out'; see `bgcli lbp map --help`"),
        ("run in.mp4 --line 0,0,9,9", "such as --counts"),
        ("run in.mp4 --config traffic --line 0,0,9,9", "such as --counts"),
        ("run in.mp4 --zone a=0,0,9,9", "such as --tracks"),
        ("run in.mp4 --subjects 2", "such as --tracks"),
        ("run in.mp4 --ground 0,0,9,9=1", "such as --tracks"),
        ("run in.mp4 --config scan", "such as --events"),
        ("run in.mp4 --draw boxes", "such as --overlay"),
        ("run in.mp4 --algo gsoc", "such as --out"),
    ],
)
def test_a_mistake_gets_one_plain_line_that_fits_it(capsys, line, words):
    assert bgcli(*line.split()) in (1, 2)
    (message,) = capsys.readouterr().err.splitlines()
    assert words in message


def test_a_name_cannot_break_a_message():
    assert one_line("a\n\x1b[31m[bold]é\udcff") == r"a\n\x1b[31m[bold]é\udcff"


def test_a_terminal_gets_a_progress_bar():
    screen, terminal = pty.openpty()
    command = [*BGCLI, "run", clip("box.mp4"), "--algo", "mog2", "--json"]
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as run:
        shown = b""
        while b"frames/s" not in shown and b"rror" not in shown:
            shown += os.read(screen, 4096)
        assert run.stdout.read().startswith(b'{"frames": 200')
    os.close(screen), os.close(terminal)
    assert b"200/200 frames" in shown
