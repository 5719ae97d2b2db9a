"""Writes a simulation's figures, charts and timeline as one HTML file that needs no network."""

import json
from importlib.resources import files
from pathlib import Path
from string import Template

from tidegate.api.fields import Json
from tidegate.errors import CommandError

_DATA = "\0"  # marks its place in the page
_STYLES = ("page.css", "timeline.css")
# They share one scope, since modules cannot import each other within one file. The last starts the page.
_SCRIPTS = (
    "elements.js",
    "words.js",
    "axis.js",
    "charts.js",
    "tables.js",
    "story.js",
    "row.js",
    "timeline.js",
    "page.js",
)


def write(path: Path, data: Json) -> None:
    template = Template(_asset("page.html"))
    style = "\n".join(map(_asset, _STYLES))
    script = "\n".join(map(_asset, _SCRIPTS))
    text = template.substitute(style=style, script=script, data=_DATA)
    before, _, after = text.partition(_DATA)
    pieces = json.JSONEncoder(separators=(",", ":")).iterencode(data)  # the whole text of a long history is large
    try:
        with path.open("w", encoding="utf-8") as page:
            page.write(before)
            # Without a "<", nothing in the data can end its element. The script only ever shows it as text.
            page.writelines(piece.replace("<", "\\u003c") for piece in pieces)
            page.write(after)
    except OSError as error:
        raise CommandError(f"cannot write {path}: {error.strerror}") from None


def _asset(name: str) -> str:
    return (files(__package__) / name).read_text("utf-8")
