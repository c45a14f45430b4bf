"""The product as it is installed, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PARTS = "pyproject.toml", "README.md", "LICENSE", "bgcli", "kernels", "configs"
LINKS = "kernels", "configs"
LIST_MODULES = """
import bgcli, pkgutil
for module in pkgutil.walk_packages(bgcli.__path__, "bgcli."):
    print(module.module_finder.path, module.name)
"""


def call(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def pip(verb, *arguments):
    call(
        sys.executable,
        "-m",
        "pip",
        verb,
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        *arguments,
    )


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_main_job_runs_when_installed(origin, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    others = lambda folder, names: [n for n in names if Path(folder) == ROOT and n not in PARTS]  # noqa: E731
    shutil.copytree(ROOT, source, symlinks=True, ignore=others)
    if origin == "wheel":
        pip("wheel", "--wheel-dir", tmp_path, source)
        pip("install", "--target", site, *tmp_path.glob("*.whl"))
    else:
        identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
        for words in ("init",), ("add", "."), (*identity, "commit", "-m", "Start"):
            call("git", *words, cwd=source)
        pip("install", "--target", site, f"git+{source.as_uri()}")
    shutil.rmtree(source)

    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {"bgcli", "bin"}
    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    installed = call(sys.executable, "-c", LIST_MODULES, **away).splitlines()
    assert all(line.startswith(str(site)) for line in installed)
    assert len(installed) == len(call(sys.executable, "-c", LIST_MODULES, cwd=ROOT).splitlines())
    options = "--config", "traffic", "--out", "mask.mp4", "--review", "review", "--json"
    result = call(site / "bin/bgcli", "run", ROOT / "samples/street.mp4", *options, **away)
    assert json.loads(result)["frames"] == 200
    pages = "bgcli/writers/pages"
    assert all((site / pages / path.name).exists() for path in (ROOT / pages).glob("*.*"))


def test_a_checkout_without_links_runs(tmp_path):
    """Git on Windows leaves a small text file for each link."""
    for name in ("bgcli", "kernels", "configs"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns(*LINKS))
    for name in LINKS:
        (tmp_path / "bgcli" / name).write_text(f"../{name}")
    script = "import bgcli.kernels, bgcli.configs as c; print(bgcli.kernels.__file__, c.__file__)"
    found = call(sys.executable, "-S", "-E", "-c", script, cwd=tmp_path).split()
    assert [Path(name).parent for name in found] == [tmp_path / name for name in LINKS]
