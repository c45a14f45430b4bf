# Written by `python -m tests.api_stub` from the options' declarations.
import collections.abc
import datetime
import os
from typing import Any, Literal, TypedDict, Unpack, overload

from bgcli.devices import Device
from bgcli.errors import BgcliError as BgcliError, UsageError as UsageError
from bgcli.jobs.runner import Progress
from bgcli.media import Pixels, Source
from bgcli.media.reading.arrays import Frames
from bgcli.models import Subtractor
from bgcli.jobs.matte.job import MatteResult
from bgcli.jobs.run.result import Result
from bgcli.jobs.run.watch import Step
from bgcli.models.cnt import Cnt
from bgcli.models.gaussian import Gaussian
from bgcli.models.gmg import Gmg
from bgcli.models.gsoc import Gsoc
from bgcli.models.knn import Knn
from bgcli.models.lsbp import Lsbp
from bgcli.models.mog import Mog
from bgcli.models.mog2 import Mog2
from bgcli.models.steady.method import Steady
from bgcli.image.cleanup import CleanUp as CleanUp
from bgcli.media import frames as frames
from bgcli.features import lbp as lbp
from bgcli.models import load as load

__version__: str

class _SteadyParameters(TypedDict, total=False):
    threshold: float
    history: int
    absorb_after: int
    working_size: int
    stabilize: bool
    follow_light: bool
    texture_weight: float
    persistence: float
    min_support: int
    closing: int
    largest_hole: float
    clear_ghosts: bool
    detect_shadows: bool
    shadow_value: int

class _GaussianParameters(TypedDict, total=False):
    history: int
    var_threshold: float
    var_init: float
    var_min: float
    var_max: float
    absorb_after: int

class _MogParameters(TypedDict, total=False):
    history: int
    n_mixtures: int
    background_ratio: float
    noise_sigma: float

class _Mog2Parameters(TypedDict, total=False):
    history: int
    var_threshold: float
    n_mixtures: int
    background_ratio: float
    var_threshold_gen: float
    var_init: float
    var_min: float
    var_max: float
    complexity_reduction_threshold: float
    shadow_threshold: float
    detect_shadows: bool
    shadow_value: int

class _KnnParameters(TypedDict, total=False):
    history: int
    dist2_threshold: float
    n_samples: int
    knn_samples: int
    shadow_threshold: float
    detect_shadows: bool
    shadow_value: int

class _CntParameters(TypedDict, total=False):
    min_pixel_stability: int
    use_history: bool
    max_pixel_stability: int

class _GmgParameters(TypedDict, total=False):
    initialization_frames: int
    decision_threshold: float
    max_features: int
    default_learning_rate: float
    quantization_levels: int
    background_prior: float
    smoothing_radius: int
    update_background_model: bool
    min_val: int
    max_val: int
    probability_opening: int
    probability_closing: int
    selective_update: bool

class _GsocParameters(TypedDict, total=False):
    replace_rate: float
    propagation_rate: float
    hits_threshold: int
    alpha: float
    beta: float
    blinking_suppression_decay: float
    blinking_suppression_multiplier: float
    mc: bool
    n_samples: int
    noise_removal_threshold_fac_bg: float
    noise_removal_threshold_fac_fg: float

class _LsbpParameters(TypedDict, total=False):
    lsbp_radius: int
    t_lower: float
    t_upper: float
    t_inc: float
    t_dec: float
    r_scale: float
    r_inc_dec: float
    lsbp_threshold: int
    min_count: int
    mc: bool
    n_samples: int
    noise_removal_threshold_fac_bg: float
    noise_removal_threshold_fac_fg: float

@overload
def create(algo: Literal['steady'] = ..., *, device: str | Device = ..., threads: int | None = ..., seed: int = ..., shadows: bool = ..., clean_up: CleanUp | None = ..., **parameters: Unpack[_SteadyParameters]) -> Steady: ...
@overload
def create(algo: Literal['gaussian'], *, device: str | Device = ..., threads: int | None = ..., seed: int = ..., shadows: bool = ..., clean_up: CleanUp | None = ..., **parameters: Unpack[_GaussianParameters]) -> Gaussian: ...
@overload
def create(algo: Literal['mog'], *, device: str | Device = ..., threads: int | None = ..., seed: int = ..., shadows: bool = ..., clean_up: CleanUp | None = ..., **parameters: Unpack[_MogParameters]) -> Mog: ...
@overload
def create(algo: Literal['mog2'], *, device: str | Device = ..., threads: int | None = ..., seed: int = ..., shadows: bool = ..., clean_up: CleanUp | None = ..., **parameters: Unpack[_Mog2Parameters]) -> Mog2: ...
@overload
def create(algo: Literal['knn'], *, device: str | Device = ..., threads: int | None = ..., seed: int = ..., shadows: bool = ..., clean_up: CleanUp | None = ..., **parameters: Unpack[_KnnParameters]) -> Knn: ...
@overload
def create(algo: Literal['cnt'], *, device: str | Device = ..., threads: int | None = ..., seed: int = ..., shadows: bool = ..., clean_up: CleanUp | None = ..., **parameters: Unpack[_CntParameters]) -> Cnt: ...
@overload
def create(algo: Literal['gmg'], *, device: str | Device = ..., threads: int | None = ..., seed: int = ..., shadows: bool = ..., clean_up: CleanUp | None = ..., **parameters: Unpack[_GmgParameters]) -> Gmg: ...
@overload
def create(algo: Literal['gsoc'], *, device: str | Device = ..., threads: int | None = ..., seed: int = ..., shadows: bool = ..., clean_up: CleanUp | None = ..., **parameters: Unpack[_GsocParameters]) -> Gsoc: ...
@overload
def create(algo: Literal['lsbp'], *, device: str | Device = ..., threads: int | None = ..., seed: int = ..., shadows: bool = ..., clean_up: CleanUp | None = ..., **parameters: Unpack[_LsbpParameters]) -> Lsbp: ...
@overload
def create(algo: str = ..., *, device: str | Device = ..., threads: int | None = ..., seed: int = ..., shadows: bool = ..., clean_up: CleanUp | None = ..., **parameters: Any) -> Subtractor:
    """A new model. `bgcli algos NAME` lists a method's parameters.

    With `shadows=False`, shadows are background (0) instead of 127."""

class _MatteSettings(TypedDict, total=False):
    plate: str | os.PathLike[str] | Pixels | None
    replace: str | os.PathLike[str] | Pixels | None
    out: str | os.PathLike[str] | None
    alpha: str | os.PathLike[str] | None
    background: str | os.PathLike[str] | None
    model: str | os.PathLike[str] | None
    scale: float | None
    start: float | str | datetime.datetime | None
    end: float | str | datetime.datetime | None
    batch: int | None
    device: str | None
    threads: int | None
    overwrite: bool | None
    config: str | os.PathLike[str] | collections.abc.Sequence[str | os.PathLike[str]] | None
    set: collections.abc.Mapping[str, object] | collections.abc.Sequence[str] | None

class _Settings(TypedDict, total=False):
    out: str | os.PathLike[str] | None
    overlay: str | os.PathLike[str] | None
    draw: str | collections.abc.Sequence[str] | None
    cutout: str | os.PathLike[str] | None
    background: str | os.PathLike[str] | None
    heat_map: str | os.PathLike[str] | None
    algo: str | None
    events: str | os.PathLike[str] | None
    clips: str | os.PathLike[str] | None
    review: str | os.PathLike[str] | None
    reel: str | os.PathLike[str] | None
    starts: str | os.PathLike[str] | None
    activity: str | os.PathLike[str] | None
    clip_codec: Literal['source', 'h264'] | None
    min_event: float | str | None
    max_gap: float | str | None
    pad: float | str | None
    min_share: float | str | None
    objects: str | os.PathLike[str] | None
    tracks: str | os.PathLike[str] | None
    mot: str | os.PathLike[str] | None
    subjects: int | None
    track_gap: float | str | None
    classify: str | os.PathLike[str] | None
    line: str | collections.abc.Sequence[str] | collections.abc.Mapping[str, Any] | None
    counts: str | os.PathLike[str] | None
    crossings: str | os.PathLike[str] | None
    interval: float | str | None
    zone: str | collections.abc.Sequence[str] | collections.abc.Mapping[str, Any] | None
    ground: str | os.PathLike[str] | collections.abc.Sequence[Any] | None
    roi: str | os.PathLike[str] | collections.abc.Sequence[Any] | None
    ignore: str | os.PathLike[str] | collections.abc.Sequence[Any] | None
    clock: str | datetime.datetime | None
    index: str | os.PathLike[str] | None
    shortest: float | str | None
    skim: float | None
    step: int | None
    max_size: int | None
    grey: bool | None
    decoder: Literal['software', 'cuda'] | None
    min_area: int | None
    median: int | None
    open: int | None
    close: int | None
    shadows: bool | None
    plate: str | os.PathLike[str] | None
    learning_rate: float | None
    load_model: str | os.PathLike[str] | None
    save_model: str | os.PathLike[str] | None
    reset_above: float | str | None
    seed: int | None
    fps: float | None
    range: str | collections.abc.Sequence[float] | None
    drop: bool | None
    retry: float | str | None
    trust: str | os.PathLike[str] | None
    address: str | os.PathLike[str] | None
    look_ahead: bool | None
    jobs: int | None
    scheduler: str | os.PathLike[str] | None
    device: str | None
    threads: int | None
    scale: float | None
    start: float | str | datetime.datetime | None
    end: float | str | datetime.datetime | None
    batch: int | None
    overwrite: bool | None
    config: str | os.PathLike[str] | collections.abc.Sequence[str | os.PathLike[str]] | None
    set: collections.abc.Mapping[str, object] | collections.abc.Sequence[str] | None

def matte(source: Source | Pixels, *, progress: Progress | None = ..., **options: Unpack[_MatteSettings]) -> MatteResult:
    """Cut out people, and what differs from the plate:
    `matte("me.mp4", replace="blur", out="o.mp4")`.

    `plate` is the empty scene, which is otherwise built from the video. `replace` is the new
    background: an image, a video, a colour or "blur". The keywords are the command's options.

    `source`, `plate` and `replace` may also be uint8 BGR arrays. For an array as the source,
    (H, W, 3) or (T, H, W, 3), the result holds `pictures` and `alphas` with the same leading axes."""

def run(source: Source, *, progress: Progress | None = ..., rows: collections.abc.Collection[str] | None = ..., **options: Unpack[_Settings]) -> Result:
    """`bgcli run` as a call: `run("in.mp4", algo="mog2", out="mask.mp4", set={"history": 200})`.

    Each option is a keyword in snake case, and a list of files is one recording.
    `progress(done, total)` is called after each batch. A damaged input raises nothing: what could
    be read is kept, and the result says so.

    The result's `rows` has the tables that `rows` names, such as "objects". By default those are
    the events, tracks, crossings and counts that it writes, or all of them if it has no output."""

def watch(source: Source | Frames, *, progress: Progress | None = ..., **options: Unpack[_Settings]) -> collections.abc.Generator[Step, None, None]:
    """Each frame of a run, with its `time`, `frame`, `mask`, `objects` and `event`.

    `source` may also be your own frames: uint8 arrays, or pairs of a time in seconds and an array.
    The options are those of `run`. Steps come a few seconds late, once their tracks are certain."""
