"""What has been done, kept as small files in the output folder.

Each input has files of its own, so shards and cluster workers never write to the same one.

- KEY.owns lists the outputs that this input has ever had, noted before they are put in place.
  That is how a rerun knows that results in a clips folder are its own to replace.
- KEY.json says that they are complete, and from what. One that cannot be read means "not done".
"""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from bgcli import __version__
from bgcli.jobs.batch.plan import Task
from bgcli.jobs.run.job import files_read
from bgcli.media import Name, Outputs
from bgcli.media.writing.writer import numbered_output
from bgcli.models import DEFAULT_METHOD
from bgcli.writers.clips import is_clip

FORMAT = 1
FOLDER = ".bgcli"
_NO_EFFECT = ("device", "threads", "batch", "drop", "retry", "config")


def _state(path: Name) -> list[int] | None:
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns]


def _output_state(option: str, name: str) -> list[int] | None:
    """For numbered files, how many there are and their total size."""
    path = Path(name)
    if option == "clips" and path.is_dir():
        files = [file for file in path.iterdir() if is_clip(file.name)]
    elif pattern := numbered_output(name):
        files = pattern.existing()
    else:
        return _state(path)
    return [len(files), sum(file.stat().st_size for file in files)]


def owned_outputs(out_dir: Path) -> set[Path]:
    return {out_dir / name for path in out_dir.glob(f"{FOLDER}/*.owns") for name in _owned(path)}


def _owned(path: Path) -> set[str]:
    return set(os.fsdecode(path.read_bytes()).split("\0")[:-1]) if path.exists() else set()


class Entry:
    """One input's part of the ledger."""

    def __init__(self, task: Task) -> None:
        key = hashlib.sha256(os.fsencode(task.source)).hexdigest()[:24]
        self._task, self._root = task, task.out_dir
        self._done, self._owns = (self._root / FOLDER / f"{key}.{end}" for end in ("json", "owns"))
        settings = task.settings
        described = {key: value for key, value in vars(settings).items() if key not in _NO_EFFECT}
        described["algo"] = settings.algo or DEFAULT_METHOD
        described["parameters"] = {key: str(value) for key, value in settings.parameters.items()}
        described |= {option: self._inside(name) for option, name in task.outputs.items()}
        # Taken before the run, so that a file which grows meanwhile is done again.
        inputs = {path: _state(path) for path in (str(task.source), *files_read(settings))}
        self._job = json.loads(
            json.dumps({"version": __version__, "inputs": inputs, "settings": described})
        )

    def _inside(self, path: Name) -> str:
        return os.path.relpath(path, self._root)

    def _outputs(self) -> dict[str, list[int] | None]:
        return {option: _output_state(option, name) for option, name in self._task.outputs.items()}

    def earlier_result(self) -> dict[str, Any] | None:
        """The result of an earlier run, if its input, settings and outputs are all unchanged."""
        try:
            record = json.loads(self._done.read_bytes())
            expected = (FORMAT, self._job, self._outputs())
            if (record["format"], record["job"], record["outputs"]) == expected:
                return dict(record["result"])
        except (OSError, ValueError, KeyError, TypeError):
            pass
        return None

    def owns(self, path: Path) -> bool:
        return self._inside(path) in _owned(self._owns)

    def begin_replacing(self, targets: list[Path]) -> None:
        self._done.unlink(missing_ok=True)
        if new := set(map(self._inside, targets)) - _owned(self._owns):
            with self._owns.open("ab") as file:
                file.write(os.fsencode("".join(f"{name}\0" for name in sorted(new))))

    def record(self, result: dict[str, Any]) -> None:
        record = {"format": FORMAT, "job": self._job, "outputs": self._outputs(), "result": result}
        self._done.write_text(json.dumps(record))


class LedgerOutputs(Outputs):
    def __init__(self, inputs: list[Name | None], entry: Entry) -> None:
        super().__init__(inputs)
        self._entry = entry

    def may_replace(self, folder: Path) -> bool:
        return self._entry.owns(folder)

    def put_in_place(self) -> None:
        self._entry.begin_replacing(self.targets())
        super().put_in_place()
