"""Settings from a TOML file, or from a preset that ships in configs/."""

import os
import tomllib
from pathlib import Path
from typing import Any

from bgcli import configs
from bgcli.errors import UsageError

FORMAT = 1
_PRESETS = Path(configs.__file__).parent
_LARGEST = 1 << 20  # bytes


def key_name(text: str) -> str:
    """One spelling for Min-Area, min_area and --min-area."""
    return text.strip().lstrip("-").lower().replace("-", "_")


def preset_names(command: str = "run") -> list[str]:
    presets = sorted(_PRESETS.glob("*.toml"))
    return [path.stem for path in presets if _read(path).get("command", "run") == command]


def config_path(name: str | os.PathLike[str], command: str = "run") -> Path:
    """The user's file of that name if there is one, or else the preset."""
    path = Path(name)
    if os.path.exists(path) and not path.is_dir():  # noqa: PTH110  (never raises)
        return path
    presets = preset_names(command)
    if (preset := str(name).lower().removesuffix(".toml")) in presets:
        return _PRESETS / f"{preset}.toml"
    raise UsageError(f"{name} is neither a file nor a preset; the presets are {', '.join(presets)}")


def load_config(name: str | os.PathLike[str], command: str = "run") -> dict[str, Any]:
    """A config's keys in snake case. Those within its tables, which may be names, stay as they are.

    A file may state its `format` and the `command` that it is for; both are checked and removed.
    A preset without `command` is for `run`.
    """
    config = _read(config_path(name, command))
    if (version := str(config.pop("format", FORMAT))) != str(FORMAT):
        raise UsageError(f"{name} has format {version!r}, and this bgcli reads {FORMAT}; upgrade")
    if (meant_for := config.pop("command", command)) != command:
        raise UsageError(f"{name} is for `bgcli {meant_for}`; give a config for `bgcli {command}`")
    return config


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_LARGEST + 1)
        if not text.strip():
            raise UsageError(f"{path} is empty; fill it in, or leave out --config")
        if len(text) > _LARGEST:
            raise UsageError(f"{path} is over {_LARGEST:,} bytes; give a TOML config")
        return with_key_names(tomllib.loads(text), path)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}; check its permissions") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(
            f'{path} is not valid TOML: {error}; write lines such as algo = "mog2"'
        ) from None


def with_key_names(table: dict[str, Any], config: object) -> dict[str, Any]:
    renamed: dict[str, Any] = {}
    for key, value in table.items():
        if key_name(key) in renamed:
            raise UsageError(f"{config} sets {key_name(key)} twice; keep one")
        renamed[key_name(key)] = value
    return renamed
