"""Finds Jobs by words."""

from tidegate.answers.folding import UNREADY
from tidegate.answers.snapshot import Model
from tidegate.answers.summary import JobSummary


class Index:
    """What a search looks through. A Job's words are gathered when a search first needs them."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._texts: dict[str, str] = {}

    def text_of(self, job: JobSummary) -> str:
        if job.workload not in self._texts:
            words = [job.job, job.workload, job.local_queue, job.cluster_queue, job.state]
            if job.lacks_ready_pods:
                words += [UNREADY, *(each.reason for each in job.not_ready)]
            words += job.flavors or job.possible_flavors
            labels = self._model.metadata(job.workload).labels
            words += [f"{key.rpartition('/')[2]}={value}" for key, value in labels.items() if not key.endswith("uid")]
            self._texts[job.workload] = " ".join(words).lower()
        return self._texts[job.workload]
