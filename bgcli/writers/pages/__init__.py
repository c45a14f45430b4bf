"""The pages' HTML, CSS and JavaScript. Each page is one file, and asks nothing of any network."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from bgcli.writers.survey import heat_colours

_FOLDER = Path(__file__).parent


def write_page(path: Path, template: str, title: str, data: object, **values: object) -> None:
    """`data` reaches the page's scripts as JSON."""
    page = _environment().get_template(template).render(title=title, data=data, **values)
    path.write_text(page, encoding="utf-8", errors="replace")


def data_in(path: Path) -> dict[str, Any]:
    """Empty, unless `write_page` wrote it."""
    found = re.search(rb'<script id="bgcli-data".*?>(.*?)</script>', path.read_bytes())
    try:
        return dict(json.loads(found[1])) if found else {}
    except ValueError:
        return {}


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals["source"] = lambda name: (_FOLDER / name).read_text(encoding="utf-8")
    environment.globals["heat_colours"] = [f"#{each.tobytes().hex()}" for each in heat_colours(9)]
    return environment
