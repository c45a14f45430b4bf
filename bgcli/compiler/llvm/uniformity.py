"""Finds which values differ between the lanes of a vector. The rest stay scalar on the CPU."""

from bgcli.compiler.frontend.program import (
    Assign,
    Block,
    If,
    Jump,
    KernelError,
    Loop,
    Program,
    Value,
    Variable,
    is_atomic,
)


class Uniformity:
    def __init__(self, program: Program, lanes: int) -> None:
        self.varying: set[Value | Variable] = set()
        self.masked: set[Assign] = set()
        """Assignments that only some of the lanes which share the variable may make."""
        self._depths: dict[Variable, int] = {}
        self._name = program.name
        if lanes == 1:
            return
        self.varying.add(program.indices[-1])
        known = 0
        while known != len(self.varying):
            known = len(self.varying)
            self._visit(program.body, 0, 0)

    def _visit(self, block: Block, depth: int, loop_depth: int) -> None:
        """`depth` counts the enclosing conditions that vary; `loop_depth` did at the last loop."""
        varying = self.varying
        for statement in block:
            match statement:
                case Value("any_lane" | "sum_of_lanes"):
                    pass
                case Value("sum_to_lane"):
                    varying.add(statement)
                case Value(operation, _, operands, detail):
                    sources = (detail,) if operation == "read" else operands
                    if is_atomic(statement) or not varying.isdisjoint(sources):
                        varying.add(statement)
                case Assign(variable, value, declares):
                    if declares:
                        self._depths[variable] = depth
                    if depth > self._depths[variable]:
                        self.masked.add(statement)
                    if value in varying or statement in self.masked:
                        varying.add(variable)
                case If(condition, then, otherwise):
                    self._visit(then + otherwise, depth + (condition in varying), loop_depth)
                case Loop(header, condition, body):
                    inner = depth + (condition in varying)
                    self._visit(header + body, inner, inner)
                case Jump(keyword) if depth > loop_depth:
                    raise KernelError(
                        f"{self._name}: lanes cannot {keyword} one by one; "
                        "test any_lane(), use `while`, or set lanes=1"
                    )
