"""OpenCV as the peer. As a program, it is the script that its users write, and prints its rate."""

import importlib
import sys
import time
from typing import Any

# Methods that OpenCV lacks meet the one that a user would pick there.
_PEERS = {"gaussian": "mog2", "steady": "gsoc"}


def peer_of(method: str) -> str:
    return _PEERS.get(method, method)


def new_subtractor(method: str, threads: int) -> Any:
    """OpenCV's peer of a method, or None where it, or its `bgsegm` part, is not installed."""
    try:
        cv2 = importlib.import_module("cv2")
    except ImportError:
        return None
    cv2.setNumThreads(threads)
    name = f"createBackgroundSubtractor{peer_of(method).upper()}"
    factory = getattr(cv2, name, None) or getattr(getattr(cv2, "bgsegm", None), name, None)
    return factory and factory()


def _usual_script(method: str, threads: int, source: str, target: str, most_frames: int) -> float:
    import cv2

    began = time.perf_counter()
    subtractor, capture, writer = new_subtractor(method, threads), cv2.VideoCapture(source), None
    done = 0
    while done < most_frames and (frame := capture.read()[1]) is not None:
        mask = subtractor.apply(frame)
        if writer is None:
            writer = cv2.VideoWriter(
                target, cv2.VideoWriter.fourcc(*"mp4v"), 25, mask.shape[::-1], False
            )
        writer.write(mask)
        done += 1
    if writer is not None:
        writer.release()
    return done / (time.perf_counter() - began)


if __name__ == "__main__":
    print(_usual_script(sys.argv[1], int(sys.argv[2]), sys.argv[3], sys.argv[4], int(sys.argv[5])))
