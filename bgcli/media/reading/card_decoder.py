"""Decoding on a CUDA card, whose frames stay there. What it cannot do goes back to software."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import cast

import av
from av.codec.hwaccel import HWAccel
from av.video.codeccontext import VideoCodecContext

from bgcli.devices import Device
from bgcli.media.reading.decoder import Decoder, Recent, Timed
from bgcli.media.reading.demuxer import Demuxer, Packet
from bgcli.media.reading.faults import Faults
from bgcli.media.reading.header import Header

# Their standards fix every decoded bit, so a card and software give the same pictures.
_EXACT_CODECS = ("h264", "hevc", "vp9")

Software = Callable[[Iterable[Packet]], Iterator[Timed]]


class CardDecoder:
    def __init__(self, card: Device, say: Callable[[str], None]) -> None:
        self._card, self._say = card, say
        self._failed = False

    def frames(
        self, demuxer: Demuxer, header: Header, packets: Iterable[Packet], software: Software
    ) -> Iterator[Timed]:
        """As `software`, which takes over without a gap if the card fails."""
        packets, faults, given = iter(packets), Faults(), -math.inf
        recent = Recent()
        if not self._failed and (decoder := self._open(demuxer, header, faults)):
            for packet in itertools.chain(packets, [None]):
                if packet is not None:
                    recent.add(packet)
                decoded = list(decoder.drain()) if packet is None else decoder.decode(packet)
                if faults.first:
                    break
                for given, frame in decoded:
                    yield given, frame
            else:
                return
        if not self._failed:
            self._failed = True
            self._say(f"{demuxer.name} is decoded in software: {faults.first}")
        again = software(itertools.chain(recent, packets))
        yield from itertools.dropwhile(lambda each: each[0] <= given, again)

    def _open(self, demuxer: Demuxer, header: Header, faults: Faults) -> Decoder | None:
        if header.codec not in _EXACT_CODECS or header.pixel_format not in ("yuv420p", "yuvj420p"):
            faults.add("a card takes 8-bit 4:2:0 H.264, H.265 and VP9")
        elif header.untimed:
            faults.add("its frames have no times")
        else:
            # FFmpeg cannot take the card's primary context itself once CuPy has it.
            options: dict[str, object] = {"primary_ctx": "0", "current_ctx": "1"}
            on_card = HWAccel(
                "cuda", self._card.name.split(":")[1], False, options, is_hw_owned=True
            )
            with faults.noticed(), self._card.current():
                codec = cast(VideoCodecContext, av.CodecContext.create(header.codec, "r", on_card))
                codec.extradata = demuxer.video.codec_context.extradata
                # What only the container says of the colours must reach the frames too.
                for name in "colorspace", "color_range", "color_primaries", "color_trc":
                    setattr(codec, name, getattr(demuxer.video.codec_context, name))
                return Decoder(codec, faults, 1, untimed=False)
        return None
