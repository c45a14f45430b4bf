"""Each construct of the kernel language, against NumPy, on every kind of device."""

from typing import NamedTuple

import numpy as np
import pytest

from bgcli.compiler.frontend.program import KernelError
from bgcli.devices import get_device
from bgcli.devices.base import untile
from bgcli.kernels.language import (
    Array,
    Constant,
    Pixels,
    Tiles,
    any_lane,
    atomic_add,
    atomic_max,
    atomic_min,
    clamp,
    count_ones,
    f32,
    floor,
    i32,
    i64,
    kernel,
    loop,
    mirror,
    random_bits,
    rint,
    sqrt,
    to_byte,
    trailing_zeros,
    u8,
    u32,
    unit_interval,
)


def run(device, function, grid, result, *arguments):
    result = device.upload(result.copy())
    moved = [device.upload(x) if isinstance(x, np.ndarray) else x for x in arguments]
    device.launch(function, grid, result, *moved)
    return device.download(result)


@kernel(axes=1, lanes=16)
def integer_operations(n: int, out: Array, left: Array, right: Array):
    a, b = left[n], right[n]
    cast = out.dtype
    divisor = (b & 63) + 1
    results = (
        *(a + b, a - b, a * b, a & b, a | b, a ^ b, ~a, -a, min(a, b), max(a, b)),
        *(a << (b & 7), a >> (b & 7), a // divisor, a % divisor, a // 7, a % 8),
        *(cast(a < b), cast(i64(a) >> 3), count_ones(a), trailing_zeros(a)),
    )
    for row, result in enumerate(results):
        out[row, n] = result


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8"])
def test_integers_behave_as_in_numpy(device, dtype):
    limits = np.iinfo(dtype)
    a, b = np.random.default_rng(0).integers(limits.min // 2, limits.max, (2, 203), dtype)
    a[0] = 0
    divisor = (b & 63) + 1
    unsigned = a.view(dtype.replace("i", "u"))
    expected = [
        *(a + b, a - b, a * b, a & b, a | b, a ^ b, ~a, -a, np.minimum(a, b), np.maximum(a, b)),
        *(a << (b & 7), a >> (b & 7), a // divisor, a % divisor, a // 7, a % 8),
        *(a < b, a.astype("i8") >> 3, np.bitwise_count(unsigned)),
        np.bitwise_count(~unsigned & (unsigned - 1)),
    ]
    out = run(device, integer_operations, (203,), np.zeros((len(expected), 203), dtype), a, b)
    np.testing.assert_array_equal(out, [each.astype(dtype) for each in expected])


@kernel(axes=1, lanes=16)
def float_operations(n: int, out: Array, left: Array, right: Array):
    a, b = left[n], right[n]
    results = (a * b + 0.1, a / b, sqrt(abs(a)), floor(a), rint(a), a**2, f32(i32(a)))
    for row, result in enumerate((*results, f32(to_byte(a)), min(a, float("inf")))):
        out[row, n] = result


def test_floats_round_as_float32_does_without_fusing(device):
    a, b = np.random.default_rng(1).normal(0, 200, (2, 300)).astype("f4")
    a[:3] = 0.5, 1.5, 2.5
    expected = [a * b + np.float32(0.1), a / b, np.sqrt(abs(a)), np.floor(a), np.rint(a), a * a]
    expected += [np.trunc(a), np.rint(a.clip(0, 255)), a]
    out = run(device, float_operations, (300,), np.zeros((9, 300), "f4"), a, b)
    np.testing.assert_array_equal(out, expected)


def order(pair):
    if pair[0] > pair[1]:
        pair[0], pair[1] = pair[1], pair[0]


@kernel(axes=1, lanes=32)
def control_flow(n: int, out: Array, numbers: Array):
    number, steps = numbers[n], 0
    while number != 1:
        if number % 2 == 0:
            number //= 2
        else:
            number = 3 * number + 1
        steps += 1
    total = 0
    for turn in range(numbers[n] % 5, 0, -1):
        total += turn
    root = 0
    for _ in loop(100):
        grows = (root + 1) ** 2 <= numbers[n]
        if not any_lane(grows):
            break
        root += i32(grows)
    pair = [steps, total]
    order(pair)
    before = numbers[n - 1] if n > 0 and 0 < numbers[n - 1] < 500 else -1
    for row, result in enumerate((*pair, root, before)):
        out[row, n] = result


def test_lanes_branch_and_loop_as_python_does(device):
    numbers = np.random.default_rng(2).integers(1, 1000, 150, "i4")
    expected = np.zeros((4, 150), "i4")
    for n, number in enumerate(numbers.tolist()):
        steps, value = 0, number
        while value != 1:
            steps, value = steps + 1, 3 * value + 1 if value % 2 else value // 2
        before = numbers[n - 1] if n and numbers[n - 1] < 500 else -1
        expected[:, n] = *sorted([steps, sum(range(number % 5 + 1))]), int(number**0.5), before
    out = run(device, control_flow, (150,), np.zeros_like(expected), numbers)
    np.testing.assert_array_equal(out, expected)


@kernel(axes=3, lanes=64)
def neighbours(t: int, y: int, x: int, out: Pixels, image: Pixels, reach: int):
    width = image.shape[2]
    columns = clamp(x - reach, 0, width - 1), mirror(x + reach, width), min(2 * x, width - 1)
    for channel, column in enumerate(columns):
        if image[t, y, x, 0] > 60:
            out[t, y, x, channel] = image[t, y, column, channel]


@pytest.mark.parametrize("width", [4, 63, 64, 65, 200])
def test_loads_and_stores_are_right_at_every_border(device, width):
    image = np.random.default_rng(3).integers(0, 256, (2, 5, width, 3), "u1")
    x = np.arange(width)
    columns = np.maximum(x - 3, 0), np.pad(x, 3, "reflect")[6:], np.minimum(2 * x, width - 1)
    moved = np.stack([image[:, :, column, n] for n, column in enumerate(columns)], -1)
    out = run(device, neighbours, (2, 5, width), np.full_like(image, 7), image, 3)
    np.testing.assert_array_equal(out, np.where(image[..., :1] > 60, moved, 7))


@kernel(axes=2, lanes=32)
def fill_channels(y: int, x: int, out: Pixels, image: Array, written: Constant, chained: Constant):
    if image[y, x] > 0:
        for channel in written:
            before = out[y, x, channel - 1] if chained and channel else image[y, x]
            out[y, x, channel] = before + channel


@pytest.mark.parametrize(
    ("channels", "written", "chained"),
    [
        *((count, tuple(range(count)), False) for count in (2, 3, 4, 5, 6)),
        (3, (0, 1), False),
        (3, (0, 2, 1), False),
        (3, (0, 1, 2), True),
    ],
)
def test_channels_are_stored_whole_in_part_or_from_each_other(device, channels, written, chained):
    image = np.random.default_rng(5).integers(1, 200, (3, 100), "u1")
    image[1, ::7] = 0
    expected = np.full((3, 100, channels), 7, "u1")
    for channel in written:
        added = sum(range(channel + 1)) if chained else channel
        expected[..., channel] = np.where(image, image + added, 7)
    blank = np.full_like(expected, 7)
    out = run(device, fill_channels, image.shape, blank, image, written, chained)
    np.testing.assert_array_equal(out, expected)


@kernel(axes=3, lanes=16)
def tally(t: int, y: int, x: int, out: Array, image: Array):
    value = i32(image[t, y, x])
    atomic_add(out, (t, value), 1)
    if value > 2:
        atomic_add(out, (t, 8), value)
        atomic_min(out, (t, 9), -value)
        atomic_max(out, (t, 10), atomic_add(out, (t, 11), 1))


def test_atomics_lose_nothing(device):
    image = np.random.default_rng(4).integers(0, 8, (3, 50, 77), "u1")
    expected = [
        [*np.bincount(x.ravel()), x[x > 2].sum(), -7, (x > 2).sum() - 1, (x > 2).sum()]
        for x in image
    ]
    out = run(device, tally, image.shape, np.zeros((3, 12), "i4"), image)
    np.testing.assert_array_equal(out, expected)


@kernel(axes=2, lanes=16)
def total(y: int, x: int, out: Array, image: Array):
    atomic_add(out, 0, image[y, x])
    if image[y, x] > 0:
        atomic_add(out, 1 + y % 3, image[y, x])


@pytest.mark.parametrize("dtype", ["i4", "i8"])
def test_sums_from_the_whole_grid_meet(device, dtype):
    image = np.random.default_rng(4).integers(
        np.iinfo(dtype).min, np.iinfo(dtype).max, (301, 333), dtype
    )
    parts = [image, *(image[row::3].clip(0) for row in range(3))]
    out = run(device, total, image.shape, np.zeros(4, dtype), image)
    np.testing.assert_array_equal(out, [part.sum(dtype=dtype) for part in parts])


@kernel(axes=2, lanes=16)
def add_opposite(y: int, x: int, source: Array, target: Array):
    target[y, x] = source[y, x] * 2 + source[source.shape[0] - 1 - y, x]


def test_each_step_of_a_plan_sees_the_whole_of_the_last(device):
    expected = np.random.default_rng(6).integers(0, 99, (200, 300), "i4")
    one, other, steps = device.upload(expected.copy()), device.zeros(expected.shape, "i4"), []
    for pair in [(one, other), (other, one)] * 5:
        device.recorder(steps).launch(add_opposite, expected.shape, *pair)
    plan = device.plan(steps)
    for _ in range(3):
        plan()
        for _ in steps:
            expected = expected * 2 + expected[::-1]
        np.testing.assert_array_equal(device.download(one), expected)


class Step(NamedTuple):
    amount: float
    fields: Constant


@kernel(axes=1, lanes=32)
def fill_tiles(pixel: int, state: Tiles, step: Step):
    for field in range(step.fields):
        state[pixel, field] = f32(pixel) + step.amount * field
    state[pixel, pixel % 3] = -1.0


def test_tiles_are_indexed_by_pixel_and_field(device):
    state = device.tiles(150, (3,), "f4")
    device.launch(fill_tiles, (150,), state, step=Step(0.25, 3))
    expected = np.arange(150)[:, None] + 0.25 * np.arange(3)
    expected[np.arange(150), np.arange(150) % 3] = -1
    np.testing.assert_array_equal(untile(device.download(state), 150), expected)


@kernel(axes=2, lanes=16)
def draw(frame: int, pixel: int, out: Array, seed: int):
    out[frame, pixel] = unit_interval(random_bits(seed, frame, pixel, 0))


def test_draws_are_uniform_and_independent():
    cpu = get_device("cpu")
    one, other = (run(cpu, draw, (200, 500), np.zeros((200, 500), "f4"), seed) for seed in (0, 1))
    assert np.abs(np.histogram(one, 10, (0, 1))[0] / one.size - 0.1).max() < 0.005
    for a, b in (one, other), (one[1:], one[:-1]), (one[:, 1:], one[:, :-1]):
        assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.02


@kernel(axes=1, lanes=16)
def mixes_types(n: int, out: Array):
    out[n] = u8(f32(n) * n)


@kernel(axes=1, lanes=16)
def reads_a_branch_local(n: int, out: Array):
    if n > 2:
        value = u8(1)
    out[n] = value


@kernel(axes=1, lanes=16)
def breaks_one_lane(n: int, out: Array):
    for turn in loop(9):
        if turn > n:
            break


@kernel(axes=1, lanes=16)
def reads_a_counter_after_its_loop(n: int, out: Array):
    turn = 7
    for turn in loop(3):  # noqa: B007
        out[n] = 0
    out[n] = u8(turn)


@kernel(axes=1, lanes=16)
def takes_a_number_for_a_truth(n: int, out: Array):
    out[n] = u8(n or 1)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (mixes_types, "cast one"),
        (reads_a_branch_local, "set before"),
        (reads_a_counter_after_its_loop, "set before"),
        (takes_a_number_for_a_truth, "expected bool"),
        (breaks_one_lane, "lanes"),
    ],
)
def test_what_could_differ_between_devices_is_refused(function, message):
    with pytest.raises(KernelError, match=message):
        get_device("cpu").launch(function, (8,), np.zeros(8, "u1"))


def test_an_array_of_bool_is_refused():
    with pytest.raises(KernelError, match="view it as uint8"):
        get_device("cpu").launch(mixes_types, (8,), np.zeros(8, bool))


OFFSET = 100


def adding(OFFSET):
    @kernel(axes=1, lanes=16)
    def add(n: int, out: Array, factor: Constant):
        out[n] = n * (factor or 1) + OFFSET

    return add


@pytest.mark.parametrize(("offset", "factor"), [(1, 0), (2, 3)])
def test_closures_and_or_mean_what_they_do_in_python(device, offset, factor):
    out = run(device, adding(offset), (5,), np.zeros(5, "i4"), factor)
    np.testing.assert_array_equal(out, np.arange(5) * (factor or 1) + offset)


def test_an_array_with_gaps_is_refused():
    with pytest.raises(KernelError, match="out must be a contiguous"):
        get_device("cpu").launch(mixes_types, (4,), np.zeros(8, "u1")[::2])


@kernel(axes=1, lanes=32)
def look_up_by_slot(n: int, out: Array, slots: Array, table: Array):
    if slots[n] >= 0:
        named = any_lane(u32(1) << u32(slots[n]))
        while named != 0:
            slot = i32(trailing_zeros(named))
            if slots[n] == slot:
                out[n] = table[slot]
            named &= named - 1


def test_any_lane_joins_the_bits_of_the_lanes_that_ask(device):
    slots, table = np.random.default_rng(0).integers(-9, 20, 150, "i4"), np.arange(20, dtype="i4")
    found = run(device, look_up_by_slot, (150,), np.full(150, -1, "i4"), slots, 3 * table)
    assert np.array_equal(found, np.where(slots < 0, -1, 3 * slots))
