"""Which settings shape a measurement, so that one which was kept is used only where it fits."""

import hashlib
import json
from pathlib import Path
from typing import Any

from bgcli.errors import BgcliError
from bgcli.jobs.run.settings import Settings
from bgcli.media import is_image
from bgcli.models import DEFAULT_METHOD

_PLAIN = (
    *("scale", "step", "skim", "shortest", "max_size", "grey", "decoder", "fps", "range"),
    *("min_area", "median", "open", "close", "shadows", "subjects"),
    *("learning_rate", "reset_above", "seed", "look_ahead"),
)
_FILES = "plate", "load_model", "classify"
REGIONS = "roi", "ignore"


def measuring_settings(settings: Settings) -> dict[str, Any]:
    """As JSON gives them back. A file stands for its content."""
    values = {name: getattr(settings, name) for name in _PLAIN}
    values["algo"] = settings.algo or (None if settings.load_model else DEFAULT_METHOD)
    values["parameters"] = {key: str(value).lower() for key, value in settings.parameters.items()}
    for name in _FILES:
        values[name] = (path := getattr(settings, name)) and _content_of(path)
    for name in REGIONS:
        values[name] = [_content_of(r) if is_image(r) else r for r in getattr(settings, name)]
    return dict(json.loads(json.dumps(values)))


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:24]


def _content_of(name: str) -> str:
    try:
        with Path(name).open("rb") as file:
            return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
    except OSError as error:
        raise BgcliError(f"cannot read {name}: {error.strerror}; check the name") from None
