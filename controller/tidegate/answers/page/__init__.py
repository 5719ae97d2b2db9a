"""What the web page shows of a `Model`, as JSON data. Amounts are already in words.

`Views.show` answers for each view. Searching, folding and paging happen here, so the browser never gets more than it
shows. A Job's Events are no part of the model: whoever may read them merges them in, by `with_history`.
"""

from tidegate.answers.page.history import with_history
from tidegate.answers.page.views import Views

__all__ = ["Views", "with_history"]
