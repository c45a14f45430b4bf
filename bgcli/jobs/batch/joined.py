"""Whose results a table or a page over all the files holds.

It is made anew from a part for each input, and its claim in the ledger lists those inputs. So it
keeps the results of footage that is gone, from whichever folder the batch is started.
"""

import os
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

from bgcli.errors import UsageError
from bgcli.jobs.batch.footage import Footage
from bgcli.jobs.batch.inputs import Input
from bgcli.jobs.batch.owners import name_inside, note_path
from bgcli.jobs.batch.plan import Task, part_of
from bgcli.jobs.batch.work import Outcome
from bgcli.media import Outputs
from bgcli.media.writing.ledger import Claim, after, write_claims
from bgcli.media.writing.outputs import writing
from bgcli.options import flag

Results = Sequence[tuple[Task, Outcome]]


class Part(NamedTuple):
    label: str  # the input, as the user named it
    path: Path


class Joined(ABC):
    """`given` is the option's value, and `path` is where this shard's goes."""

    kind: ClassVar[str]
    holds: ClassVar[str]
    place: ClassVar[str]

    def __init__(
        self, option: str, given: str, path: Path, footage: Footage, *, overwrite: bool
    ) -> None:
        self.option, self.path, self._given, self._footage = option, path, given, footage
        self._name = name_inside(footage.out_dir, path.parent.resolve() / path.name)
        self._inputs: dict[str, str] = {}  # labels, by path
        if not overwrite:
            self._look_back()

    @abstractmethod
    def labels(self) -> set[str] | None:
        """Those in the file, which is not empty. None if no batch wrote it."""

    @abstractmethod
    def write(self, results: Results, passed_over: Sequence[Input]) -> None: ...

    def _look_back(self) -> None:
        claims, stem = self._footage.claims, self._name.removesuffix(self.path.suffix)
        of_shard = re.compile(rf"{re.escape(stem)}-\d+-of-\d+{re.escape(self.path.suffix)}")
        own = claims.get(self._name)
        for name, claim in claims.items():
            if claim is own or (of_shard.fullmatch(name) and not (own and own.time > claim.time)):
                self._inputs |= claim.state.get("inputs", {})
        if self.path.is_file() and self.path.stat().st_size and (problem := self._problem()):
            raise UsageError(
                f"{self.path} {problem}; give {flag(self.option)} another {self.place}, "
                "or add --overwrite"
            )

    def _problem(self) -> str | None:
        if (labels := self.labels()) is None:
            return f"is not a batch's {self.kind}"
        known = {_spelt(label): source for source, label in self._inputs.items()}
        known |= self._sources_of({label for label in labels if _spelt(label) not in known})
        if unknown := [label for label in labels if _spelt(label) not in known]:
            return f"{self.holds} other inputs, such as {min(unknown)}"
        held = {known[_spelt(label)]: label for label in labels}
        self._inputs = held | self._inputs
        footage, claims = self._footage, list(filter(None, map(self._claim_of, held)))
        inputs = {os.path.realpath(task.source) for task in footage.tasks}
        if not inputs.isdisjoint(map(os.path.realpath, held)) or any(
            map(footage.has_moved, claims)
        ):
            return None
        others = [held[claim.source] for claim in claims if footage.is_in_place(claim)]
        return f"{self.holds} other inputs, such as {min(others)}" if others else None

    def _sources_of(self, labels: Iterable[str]) -> dict[str, str]:
        """For a file that the ledger does not know. They may have been named from anywhere."""
        namesakes = defaultdict(list)
        for source in (*self._footage.by_source, *(str(t.source) for t in self._footage.tasks)):
            namesakes[_spelt(Path(source).name)].append(source)
        found: dict[str, str] = {}
        for label in map(_spelt, labels):
            ending = tuple(part for part in Path(os.path.normpath(label)).parts if part != "..")
            likely = namesakes[Path(label).name]
            fits = [one for one in likely if os.path.realpath(one) == os.path.realpath(label)]
            fits += [one for one in likely if Path(_spelt(one)).parts[-len(ending) :] == ending]
            found |= {label: fits[0]} if fits else {}
        return found

    def _part(self, source: str) -> Path:
        return part_of(self.option, self._given, Path(source), self._footage.out_dir)

    def _claim_of(self, source: str) -> Claim | None:
        claim = self._footage.claims.get(name_inside(self._footage.out_dir, self._part(source)))
        return claim if claim and claim.source == source else None

    def reserve(self, outputs: Outputs, tasks: Sequence[Task]) -> None:
        """The inputs are claimed at once, as they may be deleted before a killed batch resumes."""
        with writing(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
        self.draft = outputs.file(self.path, flag(self.option))
        self._inputs = {str(task.source): task.name for task in tasks} | self._inputs
        self.claim()

    def parts(self, results: Results) -> list[Part]:
        """Those of footage that is gone, and then those that are up to date."""
        fresh = {str(task.source): task.name for task, how in results if how.status != "failed"}
        self._inputs = {
            source: label
            for source, label in self._inputs.items()
            if source not in fresh and (claim := self._claim_of(source))
            if self._footage.is_gone(claim) and self._part(source).exists()
        } | fresh
        return [Part(label, self._part(source)) for source, label in self._inputs.items()]

    def claim(self) -> None:
        time = after([self._footage.claims.get(self._name)])
        claim = Claim(self._name, {"inputs": self._inputs}, time)
        with writing(self.path):
            write_claims(note_path(self._footage.out_dir, self._name, "db"), [claim])


def _spelt(name: str) -> str:
    """As a table has it."""
    return name.encode(errors="backslashreplace").decode()
