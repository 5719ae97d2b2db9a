"""The manual's links lead somewhere, and the README leads to every page."""

import re
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = {
    path: MarkdownIt().enable("table").parse(path.read_text(encoding="utf-8"))
    for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
}


def links(page):
    for block in PAGES[page]:
        for token in block.children or ():
            target = token.attrGet("href") or token.attrGet("src")
            if target and "://" not in target:
                path, _, anchor = target.partition("#")
                yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    tokens = PAGES[page]
    titles = [tokens[index + 1].children for index, token in enumerate(tokens) if token.type == "heading_open"]
    return {
        re.sub(r"[^\w -]", "", "".join(part.content for part in title)).lower().replace(" ", "-") for title in titles
    }


def test_every_link_and_anchor_resolves():
    broken = [
        f"{page.name}: {path.name}#{anchor}"
        for page in PAGES
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    linked = {path for path, _ in links(ROOT / "README.md")}
    assert [page.name for page in PAGES if page.parent != ROOT and page not in linked] == []
