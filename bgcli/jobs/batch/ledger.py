"""What has been done, kept as small files in the output folder.

Each input has a note of its own, KEY.json, so shards and cluster workers never write to the same
one. It says that the outputs are complete, and from what. One that cannot be read means "not done".
"""

import json
from pathlib import Path
from typing import Any

from bgcli import __version__
from bgcli.errors import BgcliError
from bgcli.jobs.batch.owners import Owner, ends_of, files_of, format_1_names, name_inside, note_path
from bgcli.jobs.batch.plan import Task
from bgcli.jobs.run import Settings
from bgcli.jobs.run.job import files_read
from bgcli.media import Name
from bgcli.media.reading.fingerprints import fingerprint
from bgcli.media.writing.notes import has_note
from bgcli.models import DEFAULT_METHOD

FORMAT = 1
_NO_EFFECT = (
    "device",
    "threads",
    "batch",
    "drop",
    "retry",
    "trust",
    "address",
    "config",
    "overwrite",
)


def _state(path: Name) -> list[int] | None:
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns]


def _output_state(option: str, name: str) -> list[int] | None:
    """For numbered files, how many there are and their total size."""
    files = files_of(option, name)
    if files == [Path(name)] or not (files or Path(name).exists()):
        return _state(name)
    return [len(files), sum(file.stat().st_size for file in files)]


def _described(settings: Settings) -> dict[str, Any]:
    """The settings that results depend on, as they are read back from a note."""
    values = {key: value for key, value in vars(settings).items() if key not in _NO_EFFECT}
    values["algo"] = settings.algo or DEFAULT_METHOD
    values["parameters"] = {key: str(value) for key, value in settings.parameters.items()}
    return dict(json.loads(json.dumps(values, default=repr)))


class Entry:
    """One input's part of the ledger."""

    def __init__(self, task: Task) -> None:
        self._task, self._root = task, task.out_dir
        self._done = note_path(self._root, task.source, "json")
        settings = task.settings
        names = {option: self._inside(name) for option, name in task.outputs.items()}
        # Taken before the run, so that a file which grows meanwhile is done again.
        inputs = {path: _state(path) for path in (str(task.source), *files_read(settings))}
        described = _described(settings) | names
        self._job = {"version": __version__, "inputs": inputs, "settings": described}

    def _inside(self, path: Name) -> str:
        return name_inside(self._root, path)

    def _outputs(self) -> dict[str, list[int] | None]:
        return {option: _output_state(option, name) for option, name in self._task.outputs.items()}

    def _note(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._done.read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}

    def earlier_result(self) -> dict[str, Any] | None:
        """The result of an earlier run, if its input, settings and outputs are all unchanged."""
        try:
            note = self._note()
            # An option that the note does not know had its default.
            job = note["job"] | {"settings": _described(Settings()) | note["job"]["settings"]}
            if (note["format"], job, note["outputs"]) == (FORMAT, self._job, self._outputs()):
                return dict(note["result"]) if self._has_same_content() else None
        except (OSError, ValueError, KeyError, TypeError):
            pass
        return None

    def _has_same_content(self) -> bool:
        """A camera without a clock may give other footage the same size and time."""
        owners = filter(None, (Owner.of(self._root, name) for name in self._task.outputs.values()))
        distinct = {owner.source_fingerprint: owner for owner in owners}
        return all(owner.was_made_from(self._task.source) for owner in distinct.values())

    def refuse_to_replace(self) -> None:
        """Raise if a file is in the way that was not written for this input, and is not empty."""
        source = self._task.source
        for option, name in self._task.outputs.items():
            owner = Owner.of(self._root, name)
            is_ours = owner.is_input(source) if owner else self._is_as_noted()
            for file in files_of(option, name):
                if not (file.stat().st_size or has_note(file)):
                    continue
                if not (owner.wrote(file) if owner else self._had(option, file)):
                    raise BgcliError(
                        f"{file} is in the way, and is not as this batch wrote it for this input; "
                        "move it, choose another name, or add --overwrite"
                    )
                if is_ours:
                    continue
                if owner and owner.source != str(source):
                    raise BgcliError(
                        f"{file} holds the results of {owner.source}; put {{parent}} in the "
                        "outputs' names, give another --out-dir, or add --overwrite"
                    )
                raise BgcliError(
                    f"{source} is not the footage that had this name before, whose results cannot "
                    "be made again; give another --out-dir, or add --overwrite"
                )

    def _is_as_noted(self) -> bool:
        """Format 1 knows an input only by its size and time."""
        source = str(self._task.source)
        return self._note().get("job", {}).get("inputs", {}).get(source) in (None, _state(source))

    def _had(self, option: str, file: Path) -> bool:
        """Whether a format 1 note lists the file or its folder, and knows of no other size."""
        names = format_1_names(self._done.with_suffix(".owns"))
        if file != Path(self._task.outputs[option]):
            return self._inside(file.parent) in names
        note = self._note()
        is_noted = note.get("job", {}).get("settings", {}).get(option) == self._inside(file)
        state = note["outputs"].get(option) if is_noted else None
        return self._inside(file) in names and (not state or state[0] == file.stat().st_size)

    def take_fingerprint(self) -> None:
        """Before the run, since the input may be replaced or deleted meanwhile."""
        self._fingerprint = fingerprint([self._task.source])

    def begin_replacing(self) -> None:
        self._done.unlink(missing_ok=True)
        self._claim(is_complete=False)

    def record(self, result: dict[str, Any]) -> None:
        self._claim(is_complete=True)
        note = {"format": FORMAT, "job": self._job, "outputs": self._outputs(), "result": result}
        self._done.write_text(json.dumps(note))

    def _claim(self, *, is_complete: bool) -> None:
        source = str(self._task.source), self._fingerprint
        for option, name in self._task.outputs.items():
            files = None
            if is_complete:
                files = {file.name: ends_of(file) for file in files_of(option, name)}
            Owner(self._inside(name), *source, files).write(self._root)
