"""From tracklets to tracks: a few seconds late, or with hindsight after a file's last frame."""

from collections.abc import Iterable, Iterator
from copy import copy

from bgcli.tracking.grid import Grid
from bgcli.tracking.hindsight import look_back
from bgcli.tracking.linker import Linker, Settled
from bgcli.tracking.store import Store
from bgcli.tracking.tables import in_order, joined
from bgcli.tracking.tracer import Block, Tracer, Tracklets, Untraced
from bgcli.tracking.tracks import Numbering, Tracks


class Tracker:
    def __init__(
        self,
        grid: Grid,
        *,
        hindsight: bool,
        gap: float | None = None,
        subjects: int | None = None,
        last_number: int = 0,
    ) -> None:
        """`gap` is `--track-gap`. Tracks are numbered on from `last_number`."""
        self._scene = scene = grid.scene(subjects, gap)
        self._grid = grid
        self._tracer: Tracer | None = None
        self._linker = Linker(grid, scene, is_prompt=not hindsight)
        self._numbering = Numbering(grid, scene, last_number)
        self._store = Store.create(None, "a temporary file in TMPDIR") if hindsight else None

    def add(self, block: Block) -> list[Tracks]:
        """What is now certain."""
        if isinstance(block, Untraced):
            return self._link(self._trace(block))
        return self._link(self._end_quiet_spell()) + self._link([block])

    def _trace(self, quiet: Untraced) -> Iterator[Block]:
        """Quiet pieces in a row are followed as if there were no cuts between them."""
        stamps = joined(quiet.lead_in, quiet.frames).tolist()
        frames = [
            (n, time, share, blobs)
            for (n, time, share), blobs in zip(stamps, quiet.blobs, strict=True)
        ]
        if self._tracer:
            del frames[: len(quiet.lead_in)]
        elif len(quiet.frames):
            since, views = float(quiet.frames["time"][0]), copy(self._linker.views)
            self._tracer = Tracer(self._grid, self._scene.subjects, since=since, views=views)
            self._tracer.spots = quiet.spots
        if self._tracer:
            yield from self._tracer.add(frames)
            yield from self._tracer.interrupt() if quiet.before_break else ()

    def _end_quiet_spell(self) -> list[Block]:
        tracer, self._tracer = self._tracer, None
        return [tracer.flush()] if tracer else []

    def _link(self, blocks: Iterable[Block]) -> list[Tracks]:
        tables = []
        for block in blocks:
            assert isinstance(block, Tracklets)
            tables += self._take(self._linker.add(block))
        return tables

    def finish(self) -> Iterator[Tracks]:
        """All the rest, in order of time."""
        yield from self._link(self._end_quiet_spell())
        yield from self._take(self._linker.flush())
        if not self._store:
            return
        has_subjects, labels = bool(self._scene.subjects), [*self._linker.labels]
        with self._store as store:
            look_back(store, has_subjects=has_subjects)
            for chunk in store.chunks():
                goes_on = (chunk.rows["frame"] >= chunk.stop) | has_subjects
                going_on = set(chunk.rows["track"][goes_on].tolist())
                yield from self._numbering.tables(chunk, going_on, labels)

    def _take(self, settled: Settled | None) -> list[Tracks]:
        if settled is None:
            return []
        if self._store:
            self._store.put(settled.chunk)
            return []
        rows = joined(settled.chunk.rows, settled.ahead)
        chunk = settled.chunk._replace(rows=in_order(rows[rows["confirmed"]], "track"))
        return [*self._numbering.tables(chunk, settled.open_tracks, [*self._linker.labels])]
