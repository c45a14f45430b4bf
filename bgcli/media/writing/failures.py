"""A failure to write, as a message that names the user's file."""

import contextlib
from collections.abc import Iterator

from bgcli.errors import BgcliError
from bgcli.media.pixels import Name

_FULL = ("no space", "quota", "too large", "size limit")


class CannotWrite(BgcliError):
    def __init__(self, name: Name, cause: OSError | str) -> None:
        text = cause if isinstance(cause, str) else cause.strerror or str(cause)
        self.name, self.is_full = name, any(word in text.lower() for word in _FULL)
        remedy = "free some space" if self.is_full else "check the folder"
        super().__init__(f"cannot write {name}: {text}; {remedy}, or write elsewhere")

    def __reduce__(self) -> tuple[object, ...]:
        return BgcliError, self.args


@contextlib.contextmanager
def writing(name: Name) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CannotWrite(name, error) from None
