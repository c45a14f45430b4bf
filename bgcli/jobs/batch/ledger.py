"""One input's claims in the ledger: whether it is done, and what it may replace.

They are in a file of its own, so shards and cluster workers never write to the same one.
"""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from bgcli import __version__
from bgcli.errors import BgcliError
from bgcli.jobs.batch.inputs import Input
from bgcli.jobs.batch.owners import (
    files_of,
    is_input,
    name_inside,
    note_path,
    remove_output,
    was_made_from,
    wrote,
)
from bgcli.jobs.batch.plan import Task, plan
from bgcli.jobs.run import Settings
from bgcli.jobs.run.base import files_read
from bgcli.media import Name
from bgcli.media.reading.fingerprints import ends_of, fingerprint
from bgcli.media.writing.ledger import Claim, State, after, latest, read_claims, write_claims
from bgcli.media.writing.live_ledger import live_state
from bgcli.media.writing.migration import discard_note
from bgcli.models import DEFAULT_METHOD
from bgcli.writers.handover import hand_over
from bgcli.writers.names import DATA

_NO_EFFECT = (
    "device",
    "threads",
    "jobs",
    "scheduler",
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
    """The settings that results depend on, as they are read back from a claim."""
    values = {key: value for key, value in vars(settings).items() if key not in _NO_EFFECT}
    values["algo"] = settings.algo or DEFAULT_METHOD
    values["parameters"] = {key: str(value) for key, value in settings.parameters.items()}
    return dict(json.loads(json.dumps(values, default=repr)))


class Entry:
    def __init__(self, task: Task) -> None:
        self._task, self._root = task, task.out_dir
        self._path = note_path(self._root, task.source, "db")
        settings = task.settings
        self._names = {option: name_inside(self._root, x) for option, x in task.outputs.items()}
        # Taken before the run, so that a file which grows meanwhile is done again.
        inputs = {path: _state(path) for path in (str(task.source), *files_read(settings))}
        described = _described(settings) | self._names
        self._job = {"version": __version__, "inputs": inputs, "settings": described}
        self._claims = latest(task.claims)
        self._reviews: list[str] = []  # earlier ones, which may be given the clips that they play

    def catch_up(self) -> None:
        """A worker that died may have added claims since the batch read them."""
        self._claims = latest([*self._claims.values(), *read_claims(self._path)])

    def earlier_result(self) -> dict[str, Any] | None:
        """The result of an earlier run, if its input, settings and outputs are all unchanged."""
        defaults = _described(Settings())  # for options that the claim does not know
        try:
            for option, name in self._names.items():
                state = (claim := self._claims[name]).state
                job = state["job"] | {"settings": defaults | state["job"]["settings"]}
                seen = _output_state(option, self._task.outputs[option])
                if (job, state["seen"]) != (self._job, seen):
                    return None
            # A camera without a clock may give other footage the same size and time.
            return dict(state["result"]) if was_made_from(claim, self._task.source) else None
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def refuse_to_replace(self) -> None:
        """Raise if a file is in the way that was not written for this input, and is not empty."""
        source = self._task.source
        for option, name in self._task.outputs.items():
            claim = self._claims.get(self._names[option])
            is_ours = claim and is_input(claim, source)
            for file in files_of(option, name):
                if not file.stat().st_size and live_state(file) is None:
                    continue
                if not (claim and wrote(claim, file)):
                    raise BgcliError(
                        f"{file} is in the way, and is not as this batch wrote it for this input; "
                        "move it, choose another name, or add --overwrite"
                    )
                if is_ours:
                    continue
                if claim.source != str(source):
                    raise BgcliError(
                        f"{file} holds the results of {claim.source or 'another input'}; put "
                        "{parent} in the outputs' names, give another --out-dir, or add --overwrite"
                    )
                raise BgcliError(
                    f"{source} is not the footage that had this name before, whose results cannot "
                    "be made again; give another --out-dir, or add --overwrite"
                )

    def take_fingerprint(self) -> None:
        """Before the run, since the input may be replaced or deleted meanwhile."""
        self._fingerprint = fingerprint([self._task.source])

    def begin_replacing(self) -> None:
        time = after([*self._claims.values(), *self._task.moved])
        mine = Claim("", {"files": None}, time, str(self._task.source), self._fingerprint)
        for old in self._task.moved:  # only just later, as new footage may now take those names
            self._claims[old.name] = replace(
                mine, name=old.name, state=old.state, time=old.time + 1e-4
            )
        if "clips" in self._names:
            self._reviews = [name for name in self._claims if self._is_intact_review(name)]
        self._remove_doubles()
        for name in self._reviews:
            self._claims[name] = replace(self._claims[name], state=mine.state, time=time)
        self._claims |= {name: replace(mine, name=name) for name in self._names.values()}
        self._save()

    def _is_intact_review(self, name: str) -> bool:
        if name in self._names.values() or not (self._root / name / DATA).exists():
            return False
        return all(
            wrote(self._claims[name], file) for file in files_of("review", self._root / name)
        )

    def _remove_doubles(self) -> None:
        """What this same command wrote for the footage when it had another name."""
        task = self._task
        names = [Input(Path(source)) for source in {claim.source for claim in task.moved}]
        formers = (former.outputs for former in plan(names, task.shared, self._root))
        endings = tuple(f"/{name_inside(self._root, x)}" for each in formers for x in each.values())
        doubles = [
            claim
            for claim in task.moved
            if f"/{claim.name}".endswith(endings) and claim.name not in self._names.values()
        ]
        # Reviews first, so that only one which stays is given the clips.
        for claim in sorted(doubles, key=lambda one: not (self._root / one.name / DATA).exists()):
            hand_over(self._root / claim.name)
            remove_output(self._root, claim)

    def record(self, result: dict[str, Any]) -> None:
        for option, name in self._task.outputs.items():
            done = {"seen": _output_state(option, name), "job": self._job, "result": result}
            self._complete(self._names[option], files_of(option, name), done)
        for name in self._reviews:
            self._complete(name, files_of("review", self._root / name), {})
        self._save()

    def _complete(self, name: str, files: list[Path], done: State) -> None:
        claim, state = self._claims[name], {"files": {file.name: ends_of(file) for file in files}}
        self._claims[name] = replace(claim, state=state | done, time=after([claim]))

    def _save(self) -> None:
        write_claims(self._path, self._claims.values())
        for claim in (*self._task.claims, *self._task.moved):
            if claim.source == str(self._task.source) or claim in self._task.moved:
                discard_note(claim)
