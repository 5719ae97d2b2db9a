"""Writes a simulation's figures, charts and timeline as one HTML file that needs no network."""

import json
from importlib.resources import files
from pathlib import Path
from string import Template

from tidegate.api.fields import Json
from tidegate.errors import CommandError


def write(path: Path, data: Json) -> None:
    html, style, script = ((files(__package__) / f"page.{end}").read_text("utf-8") for end in ("html", "css", "js"))
    # Without a "<", nothing in the data can end its element. The script only ever shows it as text.
    packed = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    try:
        path.write_text(Template(html).substitute(style=style, script=script, data=packed), "utf-8")
    except OSError as error:
        raise CommandError(f"cannot write {path}: {error.strerror}") from None
