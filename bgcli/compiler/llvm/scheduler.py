"""The native loop that takes a team of threads through a plan's steps.

A step is cut into chunks. Each thread begins with its own part of them, so that rows stay in one
core's cache from step to step, and then takes what others have left. Threads wait for a step's
chunks to be done, not for each other, so one that comes late or never holds nobody up.
"""

from bgcli.compiler.llvm.text import Function, Operand, constant

STEP_WORDS = 4
"""A step's function, its words, its number of vectors, and how many of them make a chunk."""
COUNTER_WORDS = 8
"""Each counter has a cache line to itself."""
SPINS_BEFORE_YIELDING = 4096


def scheduler_code() -> str:
    """A module with `void entry(steps, count, counters, threads, thread, yield)`.

    `counters` are zero: for each step the chunks done, then those taken from each thread's part.
    """
    code = Function()
    steps, counters = Operand("ptr", 0, "%steps"), Operand("ptr", 0, "%counters")
    count, threads, thread = (Operand("i64", 0, f"%{n}") for n in ("count", "threads", "thread"))
    binary = code.binary

    def counter(step: Operand, place: Operand | int) -> Operand:
        number = binary("add", binary("mul", step, binary("add", threads, 1)), place)
        return code.address(counters, "i64", binary("mul", number, COUNTER_WORDS))

    def read(address: Operand) -> Operand:
        return code.emit("i64", 0, f"load atomic i64, {address} acquire, align 8")

    with code.counting(count) as (step, _):
        row = code.address(steps, "i64", binary("mul", step, STEP_WORDS))
        function, words, vectors, chunk = (
            code.load(code.address(row, "i64", constant("i64", place)), element)
            for place, element in enumerate(("ptr", "ptr", "i64", "i64"))
        )
        chunks = binary("udiv", binary("sub", binary("add", vectors, chunk), 1), chunk)
        done = counter(step, 0)
        with code.counting(threads) as (turn, step_over):
            code.go_on_if(binary("icmp ult", read(done), chunks), step_over)
            part = binary("urem", binary("add", thread, turn), threads)
            first, after = (
                binary("udiv", binary("mul", binary("add", part, n), chunks), threads)
                for n in (0, 1)
            )
            taken = counter(step, binary("add", part, 1))
            with code.forever() as (_, part_over):
                code.go_on_if(
                    binary("icmp ult", binary("add", first, read(taken)), after), part_over
                )
                ticket = code.emit("i64", 0, f"atomicrmw add {taken}, i64 1 monotonic")
                mine = binary("add", first, ticket)
                code.go_on_if(binary("icmp ult", mine, after), part_over)
                begin = binary("mul", mine, chunk)
                end = code.call("umin.i64", "i64", 0, binary("add", begin, chunk), vectors)
                code.do(f"call void {function.text}({words}, {begin}, {end})")
                code.emit("i64", 0, f"atomicrmw add {done}, i64 1 release")
        with code.counting(constant("i64", -1)) as (spins, all_done):
            code.go_on_if(binary("icmp ult", read(done), chunks), all_done)
            with code.when(binary("icmp ugt", spins, SPINS_BEFORE_YIELDING)):
                code.emit("i32", 0, "call i32 %yield()")
    return code.module(
        f"define void @entry({steps}, {count}, {counters}, {threads}, {thread}, ptr %yield)"
    )
