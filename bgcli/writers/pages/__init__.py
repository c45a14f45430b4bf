"""The pages' HTML, CSS and JavaScript. Each page is one file, and asks nothing of any network."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from bgcli.files import replacing
from bgcli.writers.survey import heat_colours

_FOLDER = Path(__file__).parent
_DATA = re.compile(rb'<script id="bgcli-data".*?>(.*?)</script>')


def write_page(path: Path, template: str, title: str, data: object, **values: object) -> None:
    """`data` reaches the page's scripts as JSON."""
    page = _environment().get_template(template).render(title=title, data=data, **values)
    path.write_text(page, encoding="utf-8", errors="replace")


def data_in(path: Path) -> dict[str, Any]:
    """Empty, unless `write_page` wrote it."""
    found = _DATA.search(path.read_bytes())
    try:
        return dict(json.loads(found[1])) if found else {}
    except ValueError:
        return {}


def replace_data(path: Path, data: object) -> None:
    """In a page that `write_page` wrote."""
    found = _DATA.search(page := path.read_bytes())
    assert found
    text = _environment().from_string("{{ data | tojson }}").render(data=data)
    with replacing(path) as file:
        file.write(page[: found.start(1)] + text.encode() + page[found.end(1) :])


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
