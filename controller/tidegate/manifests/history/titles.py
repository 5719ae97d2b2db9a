"""Which field the title of a column stands for, and in which unit."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from tidegate.manifests.history.cells import unit_named, unit_suits

# Each field's usual names, without case, spaces and punctuation. After a "/" come those that count only if no column
# has an earlier one. Two columns with names of the same standing are ambiguous, unless their cells are the same.
USUAL_NAMES = {
    "arrival": "arrival arrivaltime arrived arrivedat submit submitted submittedat submittime submittedtime submitdate "
    "submission submissiontime / created createdat creationtime creationtimestamp queuedat / timestamp time date",
    "run": "run runtime duration elapsed elapsedtime executiontime / elapsedraw / walltime",
    "start": "start started startedat starttime / scheduledtime scheduledat",
    "end": "end ended endedat endtime finish finished finishedat finishtime completiontime / deletiontime deletedat",
    "name": "jobid / jobidraw id / name jobname job workload",
    "queue": "queue queuename localqueue / clusterqueue / account team project / partition / vc cluster",
    "namespace": "namespace",
    "pods": "pods numpods parallelism replicas workers numworkers / nodes nnodes numnodes nodenum / allocnodes / size",
    "minimum": "minimum minpods minparallelism minsize",
    "gpus": "gpus gpu numgpus numgpu ngpus gpucount gpunum / gpumilli",
    "cpus": "cpus cpu numcpus ncpus cpucount cpunum cores / millicores millicpu millicpus mcpu / alloccpus / reqcpus",
    "memory": "memory mem",
    "gpus-per-pod": "gpusperpod gpuspernode gpusperworker",
    "cpus-per-pod": "cpusperpod cpuspernode cpusperworker",
    "memory-per-pod": "memoryperpod mempernode memorypernode",
    "tres": "alloctres tres / reqtres",
    "flavor": "flavor gputype gpumodel",
    "priority": "priority / priorityclass",
    "limit": "limit timelimit maxexectime / timelimitraw",
    "backfill": "backfill",
    "state": "state status",
}

_IMPLIED_UNITS = {"timelimitraw": "minutes"} | dict.fromkeys(
    ("gpumilli", "millicores", "millicpu", "millicpus", "mcpu"), "milli"
)
_WORD = re.compile(r"[^\W_]+")
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z][a-z]{2})")


class Title(NamedTuple):
    name: str
    unit: str


def plain(title: str) -> str:
    """The title without case, spaces and punctuation."""
    return "".join(_WORD.findall(title.lower()))


def usual_places(field: str, titles: Sequence[str], taken: Collection[str]) -> list[list[int]]:
    """The columns with a usual name for the field, grouped by standing, the best first. `taken` titles are left out."""
    stems = ["" if plain(title) in taken else name_and_unit(title, field).name for title in titles]
    groups = []
    for names in map(str.split, USUAL_NAMES[field].split("/")):
        found = [place for place, stem in enumerate(stems) if stem in names]
        if found:
            groups.append(found)
    return groups


def name_and_unit(title: str, field: str) -> Title:
    """Split a title such as "Run time (min)" or "runSeconds".

    A unit that the field cannot have stays in the name: "GPU hours" are no GPUs, and "queue (s)" is no queue.
    """
    name = plain(title)
    if name in _IMPLIED_UNITS:
        return Title(name, _IMPLIED_UNITS[name])
    *words, last = _WORD.findall(_WORD_BREAK.sub(" ", title).lower()) or [""]
    unit = unit_named(last, field)
    if not words or not unit_suits(unit, field):
        return Title(name, "")
    if words[-1] == "in":
        words.pop()
    return Title("".join(words), unit)
