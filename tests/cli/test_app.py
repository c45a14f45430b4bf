import os
import pty
import subprocess
import sys

import pytest

from bgcli.cli.app import COMMANDS
from bgcli.cli.console import one_line
from tests.footage import BGCLI, bgcli, clip


def test_version_and_help(capsys):
    assert bgcli("--version") == 0 and capsys.readouterr().out.startswith("bgcli 0.")
    assert bgcli("--help") == 0 and "doctor" in capsys.readouterr().out
    assert bgcli() == 2
    assert bgcli("rnu") == 2 and "choose from run" in capsys.readouterr().err


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(capsys, command):
    assert bgcli(command, "-h") == 0
    assert f"Usage: bgcli {command}" in capsys.readouterr().out


def test_help_imports_neither_llvmlite_nor_cupy():
    script = (
        "import sys; from bgcli.cli.app import execute\n"
        "for line in ('--help', 'run --help', 'batch --help'): assert execute(line.split()) == 0\n"
        "assert not {'llvmlite', 'cupy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)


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
