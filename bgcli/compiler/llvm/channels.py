"""Holds back the stores to a pixel's channels, so that they can be made as one wide move."""

from bgcli.compiler.llvm.memory import Memory, Place
from bgcli.compiler.llvm.text import Operand, constant


class HeldStores:
    """Call `release` before a load of the held array, and wherever the active lanes change."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._held: list[tuple[Place, Operand, Operand, Operand | None]] = []

    def store(self, place: Place, value: Operand, active: Operand, branch: Operand | None) -> None:
        if self._held and not self._is_next_channel(place):
            self.release()
        is_channel = self._is_next_channel(place)
        self._held.append((place, value, active, branch))
        if not is_channel:
            self.release()
        elif len(self._held) == place.shape[-1]:
            self._store_pixels(active)

    def holds(self, pointer: Operand) -> bool:
        return any(place.pointer == pointer for place, *_ in self._held)

    def release(self) -> None:
        held, self._held = self._held, []
        for store in held:
            self._memory.store(*store)

    def _is_next_channel(self, place: Place) -> bool:
        first = self._held[0][0] if self._held else place
        run = self._memory.run_of(place)
        return (
            run is not None
            and 1 < run.gap == place.shape[-1]
            and place.pointer == first.pointer
            and place.indices == [*first.indices[:-1], constant("i32", len(self._held))]
        )

    def _store_pixels(self, active: Operand) -> None:
        memory, code, place = self._memory, self._memory.code, self._held[0][0]
        is_whole = memory.is_whole_run(place, active)
        with code.when(is_whole):
            channels = [code.spread(value, memory.lanes) for _, value, *_ in self._held]
            code.store(memory.first_address(place), code.interleave(channels))
        with code.when(code.binary("xor", is_whole, 1), unlikely=True):
            self.release()
