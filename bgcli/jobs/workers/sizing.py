"""How many workers fit on this machine, and which device each one gets."""

import itertools
from contextlib import suppress
from typing import NamedTuple

from bgcli.devices import Device, card_count, get_device
from bgcli.devices.host import available_memory
from bgcli.errors import BgcliError

CONTEXT_BYTES = 640 << 20  # what CUDA takes for each process, on the card and again on the host
_PROCESS_BYTES = 200 << 20  # Python, its libraries and an encoder
_FRAMES_HELD = 64  # by the decoder, the queues and the encoders


class Needs(NamedTuple):
    """In bytes."""

    model: int
    frame: int


def plan_workers(
    device: Device, most: int, needs: Needs, *, is_asked: bool, one_card: bool
) -> list[str]:
    """A device's name for each worker: the `most` if that was asked for, or else as many as fit."""
    count, on_card = most, device.name != "cpu"
    if not is_asked:
        host = _PROCESS_BYTES + _FRAMES_HELD * needs.frame
        host += CONTEXT_BYTES if on_card else needs.model
        count = max(min(count, available_memory() // host), 1)
    if not on_card:
        return ["cpu"] * count
    cards = [device] if one_card else [device, *_other_cards(count)]
    room = {card.name: card.free_memory() // (needs.model + CONTEXT_BYTES) for card in cards}
    places = [name for turn in range(count) for name in room if turn < room[name]] or [device.name]
    return list(itertools.islice(itertools.cycle(places), count)) if is_asked else places[:count]


def _other_cards(workers: int) -> list[Device]:
    cards = []
    for index in range(1, card_count() if workers > 1 else 0):
        with suppress(BgcliError):  # it is full, or taken by another program
            cards.append(get_device(f"cuda:{index}"))
    return cards
