"""Raw frames wrapped in the least Matroska that ffmpeg reads.

Bare raw video has no times. This carries each frame's time to the nanosecond, and the frame rate,
which ffmpeg would otherwise guess from the first few frames.
"""

_PIXEL_TAGS = {(): b"Y800", (3,): b"BGR\x18", (4,): b"BGRA"}
_NANOSECONDS = 1_000_000_000
_OPEN_SEGMENT = bytes.fromhex("18538067 01ffffffffffffff")
_KEY_FRAME_OF_TRACK_1 = bytes.fromhex("81 0000 80")


def _element(identifier: str, *parts: bytes | int, following: int = 0) -> bytes:
    """`following` is the number of bytes of its content that the caller sends afterwards."""
    content = b"".join(p if isinstance(p, bytes) else p.to_bytes(8) for p in parts)
    return bytes.fromhex(identifier) + b"\x01" + (len(content) + following).to_bytes(7) + content


def stream_header(shape: tuple[int, ...], interval: float) -> bytes:
    """For frames of (H, W), (H, W, 3) or (H, W, 4), usually `interval` seconds apart."""
    width, height = _element("b0", shape[1]), _element("ba", shape[0])
    picture = _element("e0", width, height, _element("2eb524", _PIXEL_TAGS[shape[2:]]))
    number, is_video = _element("d7", 1), _element("83", 1)
    duration = _element("23e383", round(interval * _NANOSECONDS))
    track = _element("ae", number, is_video, _element("86", b"V_UNCOMPRESSED"), duration, picture)
    document = _element("1a45dfa3", _element("4282", b"matroska"))
    clock = _element("1549a966", _element("2ad7b1", 1))
    return document + _OPEN_SEGMENT + clock + _element("1654ae6b", track)


def frame_header(time: float, size: int) -> bytes:
    """What goes before a frame of `size` bytes. Its time cannot be negative."""
    block = _element("a3", _KEY_FRAME_OF_TRACK_1, following=size)
    return _element("1f43b675", _element("e7", round(time * _NANOSECONDS)), block, following=size)
