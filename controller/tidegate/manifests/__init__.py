"""Reads, checks and converts the files that users write.

`files` splits files into `Document`s, which remember the line of every field, and `objects` turns a document into a
model as strictly as the API server would. `checking` and `conversion` build on those two. A fault does not raise: it
is passed to a `report` function as a `Finding`, so that one run names them all.

`history` reads what has run, for `simulation` and for `tidegate usage`.
"""

from tidegate.manifests.checking import check
from tidegate.manifests.conversion import convert
from tidegate.manifests.documents import Document, Finding
from tidegate.manifests.files import read_manifests
from tidegate.manifests.objects import load, read_objects
from tidegate.manifests.volcano import Options

__all__ = ["Document", "Finding", "Options", "check", "convert", "load", "read_manifests", "read_objects"]
