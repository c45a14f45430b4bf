"""Quiet yards, as a camera would store them."""

import av
import numpy as np

RATE, SIZE = 10, (120, 160)
GROUND = np.random.default_rng(0).integers(70, 130, (15, 20)).repeat(8, 0).repeat(8, 1)


def walker(start, seconds=3.0, row=50, size=(24, 10), shade=235, way=(20, 120)):
    def paint(frame, time):
        if start <= time < start + seconds:
            left = round(np.interp(time, (start, start + seconds), way))
            frame[row : row + size[0], left : left + size[1]] = shade

    return paint


def parked(arrives, leaves):
    def paint(frame, time):
        times = arrives, arrives + 3, leaves, leaves + 3
        left = round(np.interp(time, times, (-30, 60, 60, 160)))
        frame[84:100, max(left, 0) : max(left + 30, 0)] = 15

    return paint


def clock(frame, time):
    for place, digit in enumerate(f"{int(time) // 60:02}{int(time) % 60:02}"):
        strokes = np.random.default_rng(int(digit)).random((7, 4)) < 0.5
        frame[4:11, 110 + 6 * place : 114 + 6 * place][strokes] = 250


def noise(frame, time):
    frame += np.random.default_rng(round(time * RATE)).normal(0, 4, SIZE)


def drift(frame, time):
    frame *= 1 + 0.25 * np.sin(time / 25)


def tree(frame, time):
    leaves = np.random.default_rng(1).integers(40, 150, (20, 24)).repeat(2, 0).repeat(2, 1)
    for row in range(0, 40, 4):
        sway = round(2.5 * np.sin(time * (3 + row / 17) + row))
        frame[row : row + 4, :40] = leaves[row : row + 4, 4 + sway : 44 + sway]


def yard(path, seconds, *painters):
    coding = {"preset": "veryfast", "qp": 18, "bf": 0, "g": 2 * RATE, "sc_threshold": 0}
    with av.open(path, "w") as file:
        options = {name: str(value) for name, value in coding.items()}
        stream = file.add_stream("libx264", RATE, options, width=SIZE[1], height=SIZE[0])
        for number in range(round(seconds * RATE)):
            frame = GROUND.astype(float)
            for paint in painters:
                paint(frame, number / RATE)
            picture = av.VideoFrame.from_ndarray(frame.clip(0, 255).astype(np.uint8), "gray")
            file.mux(stream.encode(picture))
        file.mux(stream.encode())
    return path
