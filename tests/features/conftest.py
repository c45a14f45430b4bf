import json
import zipfile

import pytest

from bgcli.cli.app import execute
from samples.draw_classes import draw_carts, draw_textures

QUICK = ["--set", "pool=200", "--set", "trees=40", "--set", "finder_trees=60"]


@pytest.fixture
def command(capsys):
    """Runs a command line. Gives its JSON, or its standard output; or, if it should fail, its
    one line of complaint."""

    def run(*arguments, status=0):
        capsys.readouterr()
        ended = execute([*map(str, arguments), "--quiet"])
        out, complaint = capsys.readouterr()
        assert ended == status, complaint
        if status:
            assert complaint.count("\n") == 1
            return complaint
        return json.loads(out) if "--json" in arguments else out

    return run


@pytest.fixture(scope="session")
def textures(tmp_path_factory):
    """A folder with train/, test/ and model.npz."""
    draw_textures(root := tmp_path_factory.mktemp("textures"))
    assert execute(["lbp", "train", str(root / "train"), "--out", str(root / "model.npz")]) == 0
    return root


@pytest.fixture(scope="session")
def carts(tmp_path_factory):
    """The same, for carts in a 30x18 window."""
    pytest.importorskip("lightgbm")
    draw_carts(root := tmp_path_factory.mktemp("carts"))
    line = ["haar", "train", root / "train", "--positive", "Cart", "--out", root / "model.npz"]
    assert execute([*map(str, line), *QUICK, "--set", "cell=2", "--threads", "1"]) == 0
    return root


@pytest.fixture
def unpacked(data, tmp_path):
    def unpack(name):
        with zipfile.ZipFile(data / name) as archive:
            archive.extractall(tmp_path)
        return tmp_path

    return unpack
