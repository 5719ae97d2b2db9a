"""A simulated Job's pods."""

from tidegate.answers.simulation.submission import Submission
from tidegate.integrations.batch_job import BatchJob
from tidegate.scheduling import Work


class Pods(Work):
    def __init__(self, submission: Submission) -> None:
        job = submission.job
        assert isinstance(job, BatchJob)
        completions = None if job.completions_follow else job.spec.completions
        super().__init__(submission.run, job.size, completions, is_work_queue=job.spec.completions is None)
