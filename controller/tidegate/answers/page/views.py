"""The front door: hands each question to its view."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from tidegate.answers.page.frame import Frame
from tidegate.answers.page.job import job_view
from tidegate.answers.page.listing import Listing
from tidegate.answers.page.overview import Overview
from tidegate.answers.page.racks import RacksView
from tidegate.answers.page.usage import UsageView
from tidegate.answers.query import Query
from tidegate.answers.snapshot import Model
from tidegate.api.fields import Json
from tidegate.errors import NotFoundError


class Views:
    """The views of one model. Each works out what it needs when first asked. Only one thread at a time may ask."""

    def __init__(self, model: Model, notes: Sequence[str]) -> None:
        listing = Listing(model)
        self._views: dict[str, Callable[[Query], Json]] = {
            "frame": Frame(model, notes).show,
            "overview": Overview(listing).show,
            "job": partial(job_view, model=model),
            "usage": UsageView(model).show,
            "racks": RacksView(listing).show,
        }

    def show(self, view: str, query: Mapping[str, str]) -> Json:
        """Return what the view shows, or raise a CommandError. Answers share parts, so do not change one."""
        if view not in self._views:
            raise NotFoundError(f"there is no view {view!r}; the views are {', '.join(self._views)}")
        return self._views[view](Query(query))
