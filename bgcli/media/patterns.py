"""Numbered images, named by a pattern."""

import re
from pathlib import Path

from bgcli.media.images import is_image
from bgcli.media.pixels import Name

_FIELD = re.compile(r"%(0[0-9]{1,2})?d")


class Pattern:
    """A name such as frames/in%06d.jpg. Every other % in it is just a character."""

    def __init__(self, path: Path, field: re.Match[str]) -> None:
        self.folder = path.parent
        self._before, self._after = path.name[: field.start()], path.name[field.end() :]
        self._digits = int(field[1] or 1)

    @classmethod
    def parse(cls, path: Path) -> "Pattern | None":
        field = _FIELD.search(path.name)
        return cls(path, field) if field and is_image(path) and not path.exists() else None

    def name(self, number: int) -> str:
        return f"{self._before}{number:0{self._digits}}{self._after}"

    def number(self, name: str) -> int | None:
        match = re.fullmatch(f"{re.escape(self._before)}([0-9]+){re.escape(self._after)}", name)
        return int(match[1]) if match and self.name(int(match[1])) == name else None

    def existing(self) -> list[Path]:
        paths = self.folder.iterdir() if self.folder.is_dir() else ()
        numbered = ((self.number(path.name), path) for path in paths)
        return [path for _, path in sorted(pair for pair in numbered if pair[0] is not None)]


def is_pattern(name: Name) -> bool:
    return Pattern.parse(Path(name)) is not None
