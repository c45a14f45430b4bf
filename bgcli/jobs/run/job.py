"""A run on footage: in one pass, in pieces, or from what an earlier run kept."""

import contextlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from bgcli.devices import available_cores
from bgcli.jobs.run.answering import answer
from bgcli.jobs.run.base import ReportingJob, files_read
from bgcli.jobs.run.checkpoints import Checkpoints
from bgcli.jobs.run.decoding import share_decoded, why_every_frame
from bgcli.jobs.run.gathering import Gathering
from bgcli.jobs.run.keeping import Identity, Keeping, LiveClock
from bgcli.jobs.run.measuring import Listener, Pass
from bgcli.jobs.run.orders import Order, waiting_room
from bgcli.jobs.run.pieces import Piece, expected_count, measure, pieces_of
from bgcli.jobs.run.recipe import digest
from bgcli.jobs.run.recorder import Recorder
from bgcli.jobs.run.segmenter import Segmenter
from bgcli.jobs.runner import log
from bgcli.jobs.workers.base import Pool, ThisProcess
from bgcli.jobs.workers.choice import open_pool
from bgcli.jobs.workers.sizing import Needs
from bgcli.tracking.scale import Views
from bgcli.tracking.tracer import Tracer


class RunJob(ReportingJob):
    says_what_it_resumes = True

    def check(self) -> None:
        if self.settings.decoder == "cuda" and self.device.name == "cpu":
            log.warning("--decoder cuda needs a card, so frames are decoded in software")
            self.settings = self.settings.changed(decoder="software")
        self.segmenter = Segmenter(self.settings, self.device, self.wanted)
        self.algo = self.segmenter.model.name
        self._why_every_frame = why_every_frame(self.settings, self.wanted, self.segmenter.model)
        self._frames_done = 0
        self._pass: Pass | None = None
        self._recorder: Recorder | None = None

    def reading(self) -> dict[str, Any]:
        names = ("grey", "step", "skim", "fps", "max_size", "drop", "retry", "trust", "clock")
        own = {name: getattr(self.settings, name) for name in names}
        card = self.device if self.settings.decoder == "cuda" else None
        own["shortest"] = None if self._why_every_frame else self.settings.shortest
        return super().reading() | own | {"value_range": self.settings.range, "card": card}

    def decoding(self) -> tuple[float, str | None]:
        if self._keeping and self._keeping.fits:
            return super().decoding()
        return share_decoded(self.settings, self._why_every_frame, self.reporter)

    @property
    def frames_done(self) -> int:
        return self._frames_done + self._gathering.frames_done

    def start(self) -> None:
        settings, info, segmenter = self.settings, self.video.info, self.segmenter
        self._after_outputs = self.resources.enter_context(contextlib.ExitStack())
        self._identity, keeping = Identity(settings, self.wanted, info), None
        if settings.index:
            keeping = Keeping(settings.index, settings, info, self._identity)
            self.resources.callback(keeping.abort)
            keeping.fits &= not (self.wanted.masks or settings.background or settings.save_model)
        self._keeping, fits = keeping, bool(keeping and keeping.fits)
        also_read = [*files_read(settings), *settings.config_files, *[settings.index] * fits]
        outputs = self.open_outputs(also_read)
        segmenter.prepare(info)
        if keeping and not fits:
            keeping.reserve(outputs, segmenter.grid, self.algo)
        self.wire(outputs, segmenter.grid, segmenter.model)
        self._checkpoints = None
        if info.live and (name := settings.save_model):
            self._checkpoints = Checkpoints(outputs, name, settings, info, segmenter.model)
        earlier = keeping.earlier if keeping and not info.live else None
        self._gathering = Gathering(settings, self.wanted, self._identity, earlier, self._room)
        self._pieces = iter(()) if fits else pieces_of(self.video, settings, segmenter)
        self._first = next(self._pieces, None)
        self._is_one_pass = bool(self._first and self._first.is_whole and self._is_new(self._first))
        if self._is_one_pass:
            self._preview = segmenter.preview_of(self.video)
            segmenter.begin(info, preview=self._preview)

    def _is_new(self, piece: Piece) -> bool:
        must_pass = self.wanted.frames or self.settings.save_model
        return bool(must_pass) or not self._gathering.is_in_index(piece)

    def unmeasured(self) -> list[Order]:
        """After `start`, the pieces that must be measured before a job can do without workers."""
        if self._is_one_pass or self.wanted.frames or not self._first:
            return []
        self._pieces = iter(pieces := [*self._pieces])
        return [*filter(None, map(self._gathering.order_for, [self._first, *pieces]))]

    def work(self) -> Iterator[None]:
        keeping, video = self._keeping, self.video
        if keeping and not keeping.fits:
            self.reporter.index = keeping.begin()
        if self._is_one_pass:
            yield from self._in_one_pass()
            return
        video.close()  # each piece has a reader of its own
        video.say_notes()
        if keeping and keeping.fits:
            assert keeping.earlier
            for frames in answer(keeping.earlier, self.reporter, video):
                self._frames_done = frames
                yield
        else:
            yield from self._in_pieces()
        video.damage[:] = dict.fromkeys(video.damage)
        video.say_damage()

    def _in_one_pass(self) -> Iterator[None]:
        """A live run is stopped in the midst of it, so `finish` does the rest."""
        assert self._first
        settings, wanted, tracer = self.settings, self.wanted, None
        if wanted.tracks:
            is_prompt = not self.wiring.has_hindsight
            tracer = Tracer(self.segmenter.grid, settings.subjects, is_prompt=is_prompt)
        listeners = self._listeners(self._first)
        self._pass = Pass(
            self.video, self.segmenter, tracer, listeners, checkpoints=self._checkpoints
        )
        self.resources.enter_context(self._pass)
        size = 1 if wanted.in_step else settings.batch
        for _ in self._pass.steps(size, in_step=wanted.in_step, preview=self._preview):
            self._frames_done = self._pass.progress
            yield

    def _listeners(self, piece: Piece) -> list[Listener]:
        if not (index := self.reporter.index):
            return [self.reporter]
        info, guard = self.video.info, self.wiring.outputs.surviving
        self._recorder = Recorder(
            index, piece.number, info, self.segmenter.grid, self.device, guard
        )
        clocks = [LiveClock(index, info, guard)] if info.live and info.clock else []
        return [*clocks, self._recorder, self.reporter]

    def _in_pieces(self) -> Iterator[None]:
        from bgcli.media.reading.files import damage_in

        assert self._first
        pieces, info = chain([self._first], self._pieces), self.video.info
        if self.wanted.frames:
            views = None if self.wiring.has_hindsight else Views()
            for piece in pieces:
                yield from self._in_this_process(piece, views)
        else:
            with contextlib.ExitStack() as pools:

                def pool() -> Pool:
                    return pools.enter_context(self._open_pool(count))

                count, gathering = expected_count(info), self._gathering
                yield from gathering.steps(pieces, count, pool, self.reporter, self._report)
            self.video.damage += gathering.damage
            if gathering.reused and self.says_what_it_resumes and not self._first.is_whole:
                log.info("%d of its pieces had been measured before", gathering.reused)
        causes = dict(reversed(self.reporter.remarks.faults))
        for segment, taken in zip(info.segments, self.reporter.frames_by_segment, strict=False):
            if segment.start in causes:
                self.video.damage.append(damage_in(info, segment, causes[segment.start], taken))

    def _in_this_process(self, piece: Piece, views: Views | None) -> Iterator[None]:
        before, listeners = self._frames_done, self._listeners(piece)
        given = piece, self.settings, self.segmenter, listeners
        for frames in measure(*given, views=views, in_step=self.wanted.in_step):
            self._frames_done = before + frames
            yield
        if self._recorder:
            self._recorder.finish(self._identity.details(piece))

    def _room(self) -> Path:
        files = [path.absolute() for path in self.video.info.files[:1]]
        key = digest(files, self._identity.settings)
        return self._after_outputs.enter_context(waiting_room(self.settings, key))

    def _open_pool(self, pieces: int) -> Pool:
        """Alone, --threads is for the whole run."""
        settings, info, model = self.settings, self.video.info, self.segmenter.model
        cores = available_cores() if settings.jobs else settings.threads or available_cores()
        most = min(settings.jobs or cores, pieces)
        if most == 1 and not settings.scheduler:
            return ThisProcess(self.device, settings.threads)
        needs = Needs(model.memory_needed(model.shape), 3 * info.width * info.height)
        threads = settings.threads if settings.jobs else None
        return open_pool(settings, self.device, most, cores, threads, lambda: needs)

    def finish(self) -> None:
        if self._pass and self._first:
            self._pass.finish()
            self._frames_done = self._pass.progress
            if self._recorder:
                self._recorder.finish(
                    self._identity.details(self._first) | {"damage": self.video.damage}
                )
        self.reporter.finish()
        if self._keeping and self._keeping.new:
            self._keeping.conclude(self.reporter.remarks, self.video.damage)
        if self._checkpoints:
            self._checkpoints.save()
