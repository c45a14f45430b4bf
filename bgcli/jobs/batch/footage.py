"""Where the footage behind a folder's results is now: in its place, moved, or gone."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bgcli.jobs.batch.owners import all_claims, name_inside, source_size, was_made_from
from bgcli.jobs.batch.plan import Task
from bgcli.media.writing.ledger import Claim, latest

_MAY_HAVE_GROWN = 50  # the newest recordings that are missing; any other is known by size or name

_Recording = tuple[str, str]  # a path and a fingerprint


class Footage:
    """The inputs of all shards. Make it before any of them is done."""

    def __init__(self, tasks: Sequence[Task], out_dir: Path) -> None:
        self.tasks, self.out_dir = tasks, out_dir.resolve()
        self.all_claims = all_claims(self.out_dir, (task.source for task in tasks))
        self.claims = latest(self.all_claims)
        self.by_source: dict[str, list[Claim]] = defaultdict(list)
        for claim in self.claims.values():
            self.by_source[claim.source].append(claim)
        self._in_place: dict[_Recording, bool] = {}
        self._moves = self._find_moves()
        self._arrivals: dict[Path, list[Claim]] = defaultdict(list)
        for claim in filter(self.has_moved, self.claims.values()):
            self._arrivals[self._moves[claim.source, claim.fingerprint]].append(claim)

    def _find_moves(self) -> dict[_Recording, Path]:
        """Only to new inputs, since one that has results of its own was a copy."""
        new = [task.source for task in self.tasks if str(task.source) not in self.by_source]
        alike: dict[int | str, list[Path]] = defaultdict(list)
        for source in new:
            with suppress(OSError):
                alike[source.stat().st_size].append(source)
                alike[source.name].append(source)
        newest_first = sorted(self.claims.values(), key=lambda claim: -claim.time)
        recordings = {(one.source, one.fingerprint): one for one in newest_first if one.source}
        missing = (claim for claim in recordings.values() if not self.is_in_place(claim))
        moves = {}
        for place, claim in enumerate(missing if new else ()):
            likely = [*alike[Path(claim.source).name], *alike[source_size(claim)]]
            likely += new if place < _MAY_HAVE_GROWN else ()
            if found := next((path for path in likely if was_made_from(claim, path)), None):
                moves[claim.source, claim.fingerprint] = found
        return moves

    def is_in_place(self, claim: Claim) -> bool:
        if (recording := (claim.source, claim.fingerprint)) not in self._in_place:
            self._in_place[recording] = was_made_from(claim, Path(claim.source))
        return self._in_place[recording]

    def has_moved(self, claim: Claim) -> bool:
        return (claim.source, claim.fingerprint) in self._moves

    def is_gone(self, claim: Claim) -> bool:
        """Whether these results cannot be made again."""
        return not (self.has_moved(claim) or self.is_in_place(claim))

    def with_claims(self, task: Task) -> Task:
        """So that its worker need not read the whole ledger."""
        names = (name_inside(self.out_dir, name) for name in task.outputs.values())
        claims = (
            *filter(None, map(self.claims.get, names)),
            *self.by_source.get(str(task.source), ()),
        )
        return replace(task, claims=claims, moved=tuple(self._arrivals.get(task.source, ())))
