"""`--index`: the one that an earlier run left, and the one that takes its place."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from bgcli import __version__
from bgcli.errors import BgcliError, UsageError
from bgcli.index.file import Index
from bgcli.index.recording import clock_described, described, whereabouts
from bgcli.jobs.run.pieces import Piece
from bgcli.jobs.run.recipe import digest, measuring_settings
from bgcli.jobs.run.recorder import Guard
from bgcli.jobs.run.settings import Settings
from bgcli.jobs.run.wanted import Wanted
from bgcli.media import Outputs, VideoInfo
from bgcli.media.reading.fingerprints import fingerprint, is_recording
from bgcli.media.writing.stage import flush_to_disk
from bgcli.tracking.grid import Grid
from bgcli.tracking.tracer import Block
from bgcli.writers.base import Analysis, Remarks
from bgcli.writers.origins import Origins

_CLOCK_SLACK = 0.05  # seconds


class Identity:
    """Of a run's footage and settings. It is taken before any piece, as the footage may grow."""

    def __init__(self, settings: Settings, wanted: Wanted, info: VideoInfo) -> None:
        self._settings, self._wanted, self._files = settings, wanted, info.files
        self.is_footage: Callable[[str], bool] = cache(
            lambda known: bool(self._files) and is_recording(known, self._files)
        )

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self._files) if self._files else ""

    @cached_property
    def settings(self) -> dict[str, Any]:
        return measuring_settings(self._settings)

    def details(self, piece: Piece) -> dict[str, Any]:
        """What is kept with a piece, so that `fits` can tell whether it may be used again."""
        findings = {"tracks": self._wanted.tracks, "labels": self._wanted.labels}
        recipe = piece.recipe(self.settings | findings)
        return {"recipe": recipe, "fingerprint": self.fingerprint, "is_final": piece.is_final}

    def fits(self, piece: Piece, kept: dict[str, Any]) -> bool:
        if not self._files or kept.get("recipe") != self.details(piece)["recipe"]:
            return False
        known = kept["fingerprint"]
        return known == self.fingerprint or bool(kept["is_final"] and self.is_footage(known))


class Keeping:
    def __init__(self, name: str, settings: Settings, info: VideoInfo, identity: Identity) -> None:
        self._name, self._info = name, info
        self._about = {
            "version": __version__,
            "fingerprint": identity.fingerprint,
            "settings": identity.settings,
            "track_gap": settings.track_gap,
            "source": described(info),
            "clock": None if info.live else clock_described(info.clock),
            "given_clock": settings.clock,
            "shows_clock": Origins(info, bool(settings.clock)).has_clock,
        }
        self._about["recipe"] = digest(self._about)
        self.earlier: Index | None = None
        self.new: Index | None = None
        self.fits = False
        """Whether the earlier one is what this run would write."""
        try:
            self._open_earlier(identity)
        except BgcliError as error:
            self.abort()
            self.earlier = None
            if not settings.overwrite:
                cause = str(error).rpartition(";")[0]
                raise UsageError(
                    f"{cause}; give --index another name, or add --overwrite"
                ) from None

    def _open_earlier(self, identity: Identity) -> None:
        path = Path(self._name)
        if not (path.is_file() and path.stat().st_size):
            return
        # A killed live run's journal must be undone now, or it would be applied to the new file.
        is_final = not (self._info.live or Path(f"{path.resolve()}-journal").exists())
        self.earlier = Index.open(path, self._name, is_final=is_final)
        about = self.earlier.about()
        with self.earlier.reading():
            if self._info.live:
                self.earlier.close()  # it is set aside, as a live run's videos are
            elif not identity.is_footage(about["fingerprint"]):
                raise UsageError(f"{self._name} is the index of {about['source']['name']}; ")
            self.fits = not self._info.live and about["recipe"] == self._about["recipe"]

    def reserve(self, outputs: Outputs, grid: Grid, algo: str) -> None:
        self._about |= whereabouts(self._info.files, Path(self._name))
        self._about |= {"grid": grid._asdict(), "algo": algo}
        if self._info.live:
            self._path = outputs.growing_file(self._name, "--index")
            outputs.when_begun(lambda: outputs.keep_aside(self._path))
        else:
            self._path = outputs.file(self._name, "--index")
        self._outputs = outputs
        outputs.add(self)

    def begin(self) -> Index:
        self.new = Index.create(self._path, self._name, is_draft=not self._info.live)
        self.new.describe(self._about)
        self.conclude(Remarks(), [])
        return self.new

    def conclude(self, remarks: Remarks, damage: list[str]) -> None:
        assert self.new
        with self._outputs.surviving():
            self.new.describe({"remarks": asdict(remarks), "damage": damage})

    def close(self) -> None:
        self.abort()
        flush_to_disk(self._path)

    def abort(self) -> None:
        for index in filter(None, (self.earlier, self.new)):
            index.close()


class LiveClock:
    """Notes in the index each time that a camera's clock is set."""

    def __init__(self, index: Index, info: VideoInfo, guard: Guard) -> None:
        assert info.clock
        self._index, self._clock, self._guard = index, info.clock, guard
        self._starts, self._readings = list[float](), list[float]()

    def follow(self, block: Block) -> None:
        starts, readings = self._starts, self._readings
        for time in block.frames["time"][:1].tolist():
            reading = self._clock(time)
            if not starts or abs(readings[-1] + time - starts[-1] - reading) > _CLOCK_SLACK:
                starts.append(time)
                readings.append(reading)
                stored = clock_described(replace(self._clock, starts=())) or {}
                with self._guard():
                    self._index.describe(
                        {"clock": stored | {"starts": starts, "readings": readings}}
                    )

    def see(self, found: Analysis) -> None:
        pass

    def heed(self, remarks: Remarks) -> None:
        pass
