"""A live run's model: saved from time to time, and taken up again by the next run."""

import contextlib
import logging
import time

import numpy as np

from bgcli.errors import BgcliError
from bgcli.files import put_in_place
from bgcli.jobs.run.settings import Settings
from bgcli.media import Batch, Outputs, Pixels, VideoInfo, resize
from bgcli.media.addresses import is_address
from bgcli.media.writing.live_ledger import live_state
from bgcli.media.writing.outputs import writing
from bgcli.media.writing.stage import flush_to_disk
from bgcli.models import Subtractor
from bgcli.models.base import STORED_KIND
from bgcli.storage import open_model

_FIRST_WAIT, _LONGEST_WAIT = 3.0, 300.0  # seconds; a young model changes most
_THUMBNAIL = (32, 24)
_ALIKE_LEVELS, _ALIKE_SHARE = 12, 0.7

log = logging.getLogger("bgcli")


class Checkpoints:
    """The model's claim names its camera and settings, and holds a thumbnail of the view."""

    def __init__(
        self, outputs: Outputs, name: str, settings: Settings, info: VideoInfo, model: Subtractor
    ) -> None:
        self._outputs, self._name, self._model = outputs, name, model
        self._path = outputs.growing_file(name, "--save-model")
        self._draft = outputs.draft_of(self._path)
        self._camera = [info.name, *info.frame_shape, info.width, info.height]
        how = model.name, model.seed, vars(model.parameters), settings.plate, settings.load_model
        self._settings = repr(how)
        self._latest: Batch | None = None
        self._wait, self._due = _FIRST_WAIT, 0.0

    def before(self, batch: Batch) -> None:
        """Call it before the model sees each batch."""
        if self._latest is None:
            with self._outputs.surviving(), writing(self._name):
                self._take_up(_thumbnail(batch.frames[0]))
            self._due = time.monotonic() + self._wait
        elif time.monotonic() > self._due:
            self.save()
            self._wait = min(2 * self._wait, _LONGEST_WAIT)
            self._due = time.monotonic() + self._wait
        self._latest = batch

    def _take_up(self, view: Pixels) -> None:
        state = {} if self._outputs.overwrite else live_state(self._path) or {}
        is_ours = (state.get("camera"), state.get("settings")) == (self._camera, self._settings)
        if is_ours and self._path.exists():
            with contextlib.suppress(BgcliError, LookupError, ValueError):
                earlier = np.frombuffer(bytes.fromhex(state["view"]), np.uint8).astype(int)
                if np.mean(np.abs(earlier - view) <= _ALIKE_LEVELS) >= _ALIKE_SHARE:
                    with open_model(self._path, [STORED_KIND]) as stored:
                        self._model.restore(stored)
                    log.info("going on with the model in %s", self._name)
                    return
                if is_address(self._camera[0]):  # else it may be another camera's
                    log.info("the view has changed, so %s is learnt anew", self._name)
                    return
            self._model.reset()
        self._outputs.keep_aside(self._path)

    def save(self) -> None:
        if self._latest is None:
            return
        view = _thumbnail(self._latest.frames[-1]).tobytes().hex()
        with self._outputs.surviving(), writing(self._name):
            try:
                with self._draft.open("wb") as file:
                    self._model.save(file)
                flush_to_disk(self._draft)
                state = {"camera": self._camera, "settings": self._settings, "view": view}
                self._outputs.settlement.ledger.put(self._path, state)
                self._outputs.settlement.ledger.save(self._path)
                put_in_place(self._draft, self._path)
            finally:
                self._draft.unlink(missing_ok=True)


def _thumbnail(frame: Pixels) -> Pixels:
    small = resize(frame, *_THUMBNAIL)
    return np.asarray(small.reshape(_THUMBNAIL[0] * _THUMBNAIL[1], -1).mean(axis=1), np.uint8)
