"""How many workers fit on this machine, and which device each one gets."""

import itertools
import os
from collections.abc import Sequence
from contextlib import suppress

from bgcli.devices import Device, available_cores, card_count, get_device
from bgcli.devices.host import available_memory
from bgcli.errors import BgcliError
from bgcli.jobs.batch.plan import Task
from bgcli.jobs.run import RunJob
from bgcli.models.frame_checks import FrameShape

CONTEXT_BYTES = 640 << 20  # what CUDA takes for each process, on the card and again on the host
_PROCESS_BYTES = 200 << 20  # Python, its libraries and an encoder
_FRAMES_HELD = 64  # by the decoder, the queues and the encoders
_SAMPLES = 8
_MOST_ON_WINDOWS = 60  # it cannot wait on more pipes at once


def plan_workers(tasks: Sequence[Task], device: Device, jobs: int | None) -> list[str]:
    """A device's name for each worker. Without `jobs`, as many as cores and memory allow."""
    settings, on_card = tasks[0].shared, device.name != "cpu"
    count = min(jobs or max(available_cores() // (settings.threads or 1), 1), len(tasks))
    if os.name == "nt":
        count = min(count, _MOST_ON_WINDOWS)
    if not on_card and (jobs or count == 1):
        return ["cpu"] * count
    model_bytes, frame_bytes = _largest_needs(tasks)
    if not jobs:
        host = _PROCESS_BYTES + _FRAMES_HELD * frame_bytes
        host += CONTEXT_BYTES if on_card else model_bytes
        count = max(min(count, available_memory() // host), 1)
    if not on_card:
        return ["cpu"] * count
    cards = [device]
    if ":" not in settings.device:
        cards += _other_cards(count)
    room = {card.name: card.free_memory() // (model_bytes + CONTEXT_BYTES) for card in cards}
    places = [name for turn in range(count) for name in room if turn < room[name]] or [device.name]
    return list(itertools.islice(itertools.cycle(places), count)) if jobs else places[:count]


def _other_cards(workers: int) -> list[Device]:
    cards = []
    for index in range(1, card_count() if workers > 1 else 0):
        with suppress(BgcliError):  # it is full, or taken by another program
            cards.append(get_device(f"cuda:{index}"))
    return cards


def _largest_needs(tasks: Sequence[Task]) -> tuple[int, int]:
    """The bytes of a model and of a frame, for the largest of some files spread over the batch."""
    needs = [(0, 0)]
    for task in tasks[:: -(-len(tasks) // _SAMPLES)]:
        with suppress(BgcliError):  # its worker will report it
            job = RunJob(task.source, task.settings, device=get_device("cpu", 1))
            with job.open() as video:
                shape = FrameShape.of(video.info.frame_shape, "frame")
                frame_bytes = 3 * video.info.width * video.info.height
            needs.append((job.segmenter.model.memory_needed(shape), frame_bytes))
    return max(needs)
