import pytest

from bgcli.jobs.run.segmenter import Segmenter


@pytest.fixture(autouse=True)
def in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def passes(monkeypatch):
    """The start of each pass that the model makes in this process."""
    starts, begin = [], Segmenter.begin

    def noted(self, info, *more, **options):
        starts.append(int(info.selection.start or 0))
        begin(self, info, *more, **options)

    monkeypatch.setattr(Segmenter, "begin", noted)
    return starts
