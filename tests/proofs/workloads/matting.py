import numpy as np

from bgcli import matte
from bgcli.kernels.matte import alpha as matte_alpha
from bgcli.kernels.matte import backdrop as matte_backdrop
from bgcli.kernels.matte import cut as matte_cut
from bgcli.kernels.matte import distance, held, inpainting, props
from bgcli.kernels.matte import evidence as matte_evidence
from bgcli.kernels.matte import network as matte_network
from bgcli.kernels.matte import plate as matte_plate
from bgcli.kernels.matte import scene as matte_scene
from bgcli.kernels.matte import seeds as matte_seeds
from bgcli.matting.aligned import AlignedFrames
from bgcli.matting.backdrop import Blur
from bgcli.matting.grids import GridFilters
from bgcli.matting.held import find_held
from bgcli.matting.person import PersonSegmenter, draw_people
from bgcli.matting.pipeline import MattePipeline
from bgcli.matting.plate import Plate, unknown_plate
from bgcli.matting.settings import MatteParameters
from bgcli.media import VideoInfo
from tests.proofs.workloads import proves

HEIGHT, WIDTH = 71, 99


def clip(places):
    """A disc with a soft rim; the last frames are brighter, and the very last is bumped."""
    random = np.random.default_rng(0)
    y, x = np.mgrid[:HEIGHT, : WIDTH + 2]
    waves = [np.sin(x / (3 + n)) * np.cos(y / (5 - n)) for n in range(3)]
    room = 120 + 45 * np.dstack(waves)
    frames = []
    for n, place in enumerate(places):
        alpha = np.clip((17 - np.hypot(x - place, y - 45)) / 3, 0, 1)[..., None]
        frame = (alpha * (20, 40, 220) + (1 - alpha) * room) * (1.1 if n > len(places) - 3 else 1)
        frames.append(frame[:, 2:] if n == len(places) - 1 else frame[:, :-2])
    return (frames + random.normal(0, 1.5, np.shape(frames))).clip(0, 255).astype(np.uint8)


@proves(
    matte_backdrop,
    matte_cut,
    matte_evidence,
    distance,
    inpainting,
    matte_plate,
    matte_scene,
)
def matting(device):
    for places, replace in ([30] * 4 + [76, 78], "blur"), ([47, 50, 53, 50, 46, 54], None):
        result = matte(clip(places), replace=replace, model="none", device=device)
        yield from (result.plate, result.alphas, result.pictures)


class RedIsPerson:
    """Stands in for a network, so that the workload needs no ONNX Runtime."""

    inputs, outputs = ("picture",), ("mask",)

    def sizes(self, name):
        return [1, 3, 40, 48]

    def run(self, outputs, inputs):
        red, green, _ = inputs["picture"][0]
        return [((red - green) * 4 - 1.5).clip(0, 1)]


@proves(matte_alpha, matte_seeds, props)
def matting_people(device):
    frames, settings = clip([30, 34, 38, 76]), MatteParameters()
    segmenter = PersonSegmenter(device, RedIsPerson())
    with device.current():
        for plate in Plate(frames[-1]), unknown_plate(HEIGHT, WIDTH):
            blur = Blur(device, VideoInfo(WIDTH, HEIGHT), 0.02)
            pipeline = MattePipeline(device, plate, settings, blur, segmenter)
            yield from pipeline.apply(frames[:3], np.zeros(3))


@proves(held)
def matting_held(device):
    """The disc swings beside a person, who fills a strip of the picture."""
    frames = clip([47, 50, 53, 51, 45, 43, 48, 0, 0])[:-2].transpose(0, 3, 1, 2).astype(np.float32)
    chances = np.zeros_like(frames[:, 0])
    chances[:, 10:, 15:38] = 1
    with device.current():
        planes, counts = np.ascontiguousarray(frames), np.ones(len(frames), np.float32)
        aligned = AlignedFrames(GridFilters(device), planes, chances >= 0, counts)
        things, shaded = find_held(aligned, chances, shadows=True)
    assert things[:, 45, 50].all()
    return things, shaded


@proves(matte_network)
def matting_network(device):
    image = device.upload(clip([40])[0])
    planes = device.empty((3, 160, 104), np.float32)
    cutout = device.empty((HEIGHT, WIDTH), np.uint32)
    device.launch(matte_network.to_planes, planes.shape[1:], image, planes)
    device.launch(matte_network.to_cutout, cutout.shape, planes[1], planes, cutout)
    seen = PersonSegmenter(device, RedIsPerson()).look(
        image, np.array([9.5, 3, 99, 71]), mirrored=True
    )
    cells = device.empty((36, 50), np.float32)
    with device.current():
        draw_people(device, [seen], cells, 2)
    return [device.download(each) for each in (planes, cutout, cells)]
