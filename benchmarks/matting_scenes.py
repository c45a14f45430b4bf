"""Clips with a known alpha: a drawn figure or a photographed person, moved over a room."""

import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from imageio_ffmpeg import get_ffmpeg_exe
from numpy.typing import NDArray

Picture = NDArray[Any]


class Clip(NamedTuple):
    frames: Picture
    plate: Picture
    alphas: Picture
    """From 0 to 1."""


def texture(random: np.random.Generator, width: int, height: int, grain: int) -> Picture:
    """Smooth noise with a deviation of about 1."""
    coarse = random.normal(size=(height // grain + 2, width // grain + 2)).astype(np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def draw_room(width: int, height: int, seed: int = 0) -> Picture:
    """A wall with pictures and a shelf of books."""
    random = np.random.default_rng(seed)
    room = np.empty((540, 960, 3), np.float32)
    room[:] = np.linspace((170, 186, 192), (138, 156, 168), 960)
    room[450:] = 70, 96, 128
    for left in range(40, 900, 180):
        top = int(random.integers(30, 120))
        room[top : top + 130, left : left + 120] = 50, 55, 60
        paint = np.dstack([texture(random, 108, 118, 30) for _ in range(3)])
        room[top + 6 : top + 124, left + 6 : left + 114] = random.uniform(90, 190, 3) + 22 * paint
    for left in range(20, 940, 16):
        room[int(random.integers(290, 320)) : 370, left : left + 14] = random.uniform(60, 200, 3)
    room[370:380] = 60, 80, 110
    room += 2 * texture(random, 960, 540, 5)[..., None]
    room = cv2.resize(
        cv2.GaussianBlur(room, (0, 0), 0.8), (width, height), interpolation=cv2.INTER_AREA
    )
    return room.clip(0, 255).round().astype(np.uint8)


def draw_figure(width: int, height: int, seed: int = 0) -> Picture:
    """Premultiplied BGR and alpha of a bust with loose hair and a motion-blurred arm."""
    random = np.random.default_rng(seed)
    figure = np.zeros((1080, 1920, 4), np.float32)

    def add(cover: Picture, colour: Any, mottle: float) -> None:
        alpha = cover[..., None].astype(np.float32) / 255
        shade = 1 + mottle * texture(random, 1920, 1080, 24)[..., None]
        figure[:] = figure * (1 - alpha) + np.dstack([shade * np.float32(colour) * alpha, alpha])

    def oval(centre: tuple[int, int], axes: tuple[int, int]) -> Picture:
        blank = np.zeros((1080, 1920), np.uint8)
        return cv2.ellipse(blank, centre, axes, 0, 0, 360, 255, -1, cv2.LINE_AA)

    skin, hair = (125, 155, 210), oval((960, 330), (150, 175))
    for angle in random.uniform(-3.6, 0.45, 420):
        turns = angle + np.cumsum(random.normal(0.03, 0.16, int(random.integers(5, 16))))
        root = np.array([960 + 135 * np.cos(angle), 330 + 160 * np.sin(angle)])
        strand = root + np.cumsum(7 * np.stack([np.cos(turns), np.sin(turns)], 1), axis=0)
        cv2.polylines(hair, [(strand * 16).astype(np.int32)], False, 255, 1, cv2.LINE_AA, 4)
    add(hair, random.uniform(0.6, 1.4) * np.array([30, 45, 75]), 0.12)
    arm = cv2.line(np.zeros_like(hair), (1180, 850), (1400, 470), 255, 84, cv2.LINE_AA)
    add(cv2.blur(arm, (31, 9)), skin, 0.03)
    add(oval((960, 560), (62, 120)) | oval((960, 385), (118, 150)), skin, 0.03)
    add(oval((960, 1010), (300, 420)), random.permutation([150, 75, 45]), 0.1)
    add(oval((915, 370), (11, 14)) | oval((1005, 370), (11, 14)), (40, 35, 35), 0)
    add(oval((960, 452), (42, 22)) & ~oval((960, 438), (48, 22)), (80, 80, 160), 0)
    return cv2.resize(
        cv2.GaussianBlur(figure, (0, 0), 0.8), (width, height), interpolation=cv2.INTER_AREA
    )


def read_person(folder: Path, name: str, width: int, height: int) -> Picture:
    """Premultiplied BGR and alpha of one of VideoMatte240K's people."""
    alpha = cv2.imread(str(folder / f"{name}-alpha.png"), cv2.IMREAD_GRAYSCALE)
    # Compression left levels 1 and 2 all over the background.
    alpha = np.where(alpha > 2, alpha / np.float32(255), 0)[..., None]
    person = np.dstack([cv2.imread(str(folder / f"{name}.jpg")) * alpha, alpha])
    return cv2.resize(person.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)


def shifted(picture: Picture, right: float, down: float, border: int) -> Picture:
    matrix = np.array([[1, 0, right], [0, 1, down]], np.float32)
    return cv2.warpAffine(picture, matrix, picture.shape[1::-1], borderMode=border)


def film(
    subject: Picture,
    room: Picture,
    places: Iterable[float],
    *,
    gain: Any = 1.0,
    shadow: float = 0.0,
    bump: tuple[float, float] = (0, 0),
    noise: float = 2.0,
) -> Clip:
    """One frame for each place, a share of the width from the middle. The plate is noisy too."""
    random = np.random.default_rng(1)
    width = room.shape[1]

    def record(light: Picture) -> Picture:
        grain = random.standard_normal(light.shape, np.float32) * noise
        return np.asarray((light + grain).clip(0, 255).round(), np.uint8)

    plate, frames, alphas = record(room), [], []
    seen = shifted(room.astype(np.float32), *bump, cv2.BORDER_REFLECT)
    for place in places:
        moved = shifted(subject, round(place * width), 0, cv2.BORDER_CONSTANT)
        alpha, behind = moved[..., 3:], seen
        if shadow:
            cast = shifted(alpha, 0.05 * width, 0.02 * width, cv2.BORDER_CONSTANT)
            behind = seen * (1 - shadow * cv2.GaussianBlur(cast, (0, 0), width / 120))[..., None]
        frames.append(record((moved[..., :3] + (1 - alpha) * behind) * np.float32(gain)))
        alphas.append(alpha[..., 0])
    return Clip(np.stack(frames), plate, np.stack(alphas))


def through_h264(frames: Picture, crf: int = 23) -> Picture:
    _, height, width, _ = frames.shape
    ffmpeg, raw = [get_ffmpeg_exe(), "-v", "error"], "-f rawvideo -pix_fmt bgr24"
    encode = f"{raw} -s {width}x{height} -i - -crf {crf} -pix_fmt yuv420p -threads 1 -f h264 -"
    data = frames.tobytes()
    for arguments in encode, f"-f h264 -i - {raw} -":
        command = [*ffmpeg, *arguments.split()]
        data = subprocess.run(command, input=data, capture_output=True, check=True).stdout
    return np.frombuffer(data, np.uint8).reshape(frames.shape).copy()
