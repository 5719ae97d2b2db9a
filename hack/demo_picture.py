"""Make docs/demo.svg from a real run of the demo: python hack/demo_picture.py"""

import io
import re
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import TerminalTheme

from tidegate.sandbox.controller import in_sandbox
from tidegate.sandbox.demo import play
from tidegate.sandbox.demo_view import picture

PICTURE = Path(__file__).parents[1] / "docs" / "demo.svg"
WIDTH = 100
_ANSI = ["30363d", "ff7b72", "56d364", "e3b341", "79c0ff", "d2a8ff", "56d4dd", "e6edf3"]
THEME = TerminalTheme((13, 17, 23), (230, 237, 243), [(r, g, b) for r, g, b in map(bytes.fromhex, _ANSI)])


def main() -> None:
    demo = in_sandbox(lambda plane: play(plane.client, lambda _: None))
    if not demo:
        return
    console = Console(record=True, width=WIDTH, file=io.StringIO())
    console.print(picture(demo, WIDTH))
    svg = console.export_svg(title="tidegate demo", theme=THEME, unique_id="demo")
    # An image in a README may not fetch fonts.
    PICTURE.write_text(re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL))


if __name__ == "__main__":
    main()
