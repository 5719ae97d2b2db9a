"""Writes Prometheus's text format, for the metrics that have series for each queue.

prometheus_client makes an object of each sample and escapes all its labels again, which is too slow for those.
"""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

_ESCAPES = str.maketrans({"\\": r"\\", "\n": r"\n", '"': r"\""})


class Family(NamedTuple):
    name: str
    help: str
    type: Literal["gauge", "counter", "histogram"] = "gauge"


class Sample(NamedTuple):
    family: Family
    labels: str  # from `labels`
    value: float
    suffix: str = ""  # of a histogram's series


def labels(shared: str = "", /, **values: str) -> str:
    """Write labels as they stand between a sample's braces, after `shared` ones that are written already."""
    written = [f'{name}="{value.translate(_ESCAPES)}"' for name, value in values.items()]
    if shared:
        written.insert(0, shared)
    return ",".join(written)


class Page:
    """The text of one scrape. Samples come in any order, and are kept together by family, as the format demands."""

    def __init__(self, families: Iterable[Family]) -> None:
        self.texts: dict[str, bytearray] = {}
        for name, text, type_ in families:
            self.texts[name] = bytearray(f"# HELP {name} {text}\n# TYPE {name} {type_}\n".encode())

    def add(self, samples: Iterable[Sample]) -> None:
        for family, written_labels, value, suffix in samples:
            number = "+Inf" if value == math.inf else float(value)
            self.texts[family.name] += f"{family.name}{suffix}{{{written_labels}}} {number}\n".encode()

    def add_text(self, name: str, text: bytes) -> None:
        """Add a part of a family as prometheus_client writes it, with its HELP and TYPE lines."""
        if name in self.texts:
            self.texts[name] += text.split(b"\n", 2)[2]
        else:
            self.texts[name] = bytearray(text)
