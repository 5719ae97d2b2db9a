"""The queues and Jobs of a model, worked out once for all the views that list them."""

from functools import cached_property

from tidegate.answers.page.search import Index
from tidegate.answers.snapshot import Model
from tidegate.answers.status import status
from tidegate.api.visibility.status import Status


class Listing:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.index = Index(model)

    @cached_property
    def status(self) -> Status:
        return status(self.model, None)
