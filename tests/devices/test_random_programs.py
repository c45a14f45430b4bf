"""Random small kernels on every device, against the same text run by Python itself."""

import importlib.util
import random

import numpy as np
import pytest

HEAD = """
from bgcli.kernels.language import Array, Constant, i32, kernel

SHADOWED = i32(1000)

def make(SHADOWED):
    def program(n: int, out: Array, given: Array, fixed: Constant):
        a, b, c = given[n], given[given.shape[0] - 1 - n], i32(n)
"""
TAIL = """
        out[0, n], out[1, n], out[2, n] = a, b, c
    return program
"""


class Author:
    def __init__(self, seed):
        self.pick = random.Random(seed).choice

    def number(self, names, depth=2):
        if not depth:
            return self.pick([*names, *names, "SHADOWED", "i32(fixed or 5)", "i32(fixed and 9)"])
        one, other = (self.number(names, self.pick(range(depth))) for _ in range(2))
        return self.pick(
            [
                f"({one} {self.pick('+-*&|^')} {other})",
                f"({one} {self.pick(['//', '%', '>>'])} {self.pick([2, 3, 7])})",
                f"{self.pick(['min', 'max'])}({one}, {other})",
                f"({one} if {self.truth(names, 0)} else {other})",
                f"given[{one} % given.shape[0]]",
            ]
        )

    def truth(self, names, depth=1):
        test = f"{self.pick(names)} % 5 {self.pick(['<', '>=', '!='])} {self.number(names, 0)} % 4"
        if not depth:
            return test
        return self.pick([test, f"not {test} {self.pick(['and', 'or'])} {self.truth(names, 0)}"])

    def block(self, names, depth):
        return [line for _ in range(2) for line in self.statement(names, depth)]

    def statement(self, names, depth):
        kind = self.pick(["set", "swap", *["if", "for", "unrolled", "while"] * bool(depth)])
        if kind == "set":
            return [f"{self.pick('abc')} {self.pick(['=', '+=', '^='])} {self.number(names)}"]
        if kind == "swap":
            return [f"a, {self.pick('bc')} = {self.number(names)}, a"]
        turn, count = f"turn{depth}", f"{self.pick(names)} % 4"

        def inside(*more):
            return [f"    {line}" for line in self.block([*names, *more], depth - 1)]

        if kind == "if":
            return [f"if {self.truth(names)}:", *inside(), "else:", *inside()]
        if kind == "while":
            left = f"left{depth}"
            return [f"{left} = {count}", f"while {left} > 0:", f"    {left} -= 1", *inside(left)]
        return [f"for {turn} in range({count if kind == 'for' else 2}):", *inside(f"i32({turn})")]


@pytest.mark.parametrize("seed", range(12))
def test_a_random_program_does_what_python_does(device, tmp_path, seed):
    author = Author(seed)
    body = "".join(f"        {line}\n" for line in author.block([*"abc"], 3))
    (tmp_path / "program.py").write_text(HEAD + body + TAIL)
    spec = importlib.util.spec_from_file_location("program", tmp_path / "program.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    program, fixed = module.make(np.int32(seed)), author.pick([0, 3])
    given = np.random.default_rng(seed).integers(-999, 999, 77, "i4")
    expected = np.zeros((3, len(given)), "i4")
    with np.errstate(over="ignore"):
        for n in range(len(given)):
            program(n, expected, given, fixed)
    out = device.zeros(expected.shape, "i4")
    compiled = module.kernel(axes=1, lanes=author.pick([1, 8, 16, 32]))(program)
    device.launch(compiled, given.shape, out, device.upload(given), fixed)
    np.testing.assert_array_equal(device.download(out), expected, body)
