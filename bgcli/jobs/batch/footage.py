"""Where the footage behind a joined table's rows, or a joined page's cards, is now."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from bgcli.jobs.batch.owners import Owner, note_path
from bgcli.jobs.batch.plan import Task


class Footage:
    """The inputs of all shards. Make it before any of them is done."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self.tasks, self.out_dir = tasks, tasks[0].out_dir
        self._alike: dict[int | str, list[Path]] = defaultdict(list)  # by size, and by name
        self._new: list[Path] = []
        for source in (task.source for task in tasks):
            with suppress(OSError):
                self._alike[source.stat().st_size].append(source)
                self._alike[source.name].append(source)
                if not note_path(self.out_dir, source, "json").exists():
                    self._new.append(source)

    def has_moved_here(self, owner: Owner | None) -> bool:
        """Whether an output's footage has left its path, and is one of the inputs."""
        if owner is None or owner.was_made_from(earlier := Path(owner.source)):
            return False
        # Reading every input for every output would take too long.
        likely = (*self._alike[owner.source_size], *self._alike[earlier.name], *self._new)
        return any(map(owner.was_made_from, dict.fromkeys(likely)))

    def is_gone(self, name: str, owner: Owner | None) -> bool:
        """Whether the results of the input that had this name cannot be made again."""
        if owner is None:  # it may have been named from another folder
            parts = Path(name).parts
            namesakes = self._alike[Path(name).name]
            return not (
                Path(name).exists() or any(each.parts[-len(parts) :] == parts for each in namesakes)
            )
        return not (owner.was_made_from(Path(owner.source)) or self.has_moved_here(owner))
