"""The setups against which the Jobs are played: what each is called, and how it differs from the first."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tidegate.answers.folding import some_of
from tidegate.api.configuration import Configuration, Resize
from tidegate.api.kinds import BY_MODEL
from tidegate.api.meta import Object
from tidegate.api.spelling import nearest
from tidegate.manifests.configuration import read_configuration
from tidegate.manifests.simulation import read_queues


class Scenario(NamedTuple):
    """One setup against which the Jobs are played."""

    name: str
    objects: list[Object]
    configuration: Configuration
    difference: str = ""  # from the first scenario, in words


def scenarios_to_play(
    objects: list[Object],
    configuration: Configuration,
    namespace: str,
    *,
    no_resize: bool,
    queue_files: Sequence[Path],
    config_file: Path | None,
) -> list[Scenario]:
    """The scenario as given, and then each that is compared with it. No two have the same name."""
    files = list(queue_files)
    if config_file:
        files.append(config_file)
    scenarios = [Scenario("as given", objects, configuration)]
    if no_resize:
        rigid = configuration.model_copy(update={"resize": Resize(enabled=False)})
        difference = "" if configuration.resize.enabled else "It changes nothing: resizing is off already."
        scenarios.append(Scenario("no resizing", objects, rigid, difference))
    for path in queue_files:
        applied = read_queues(path, namespace)
        difference = _difference(objects, applied)
        scenarios.append(Scenario(_label(path, files), objects + applied, configuration, difference))
    if config_file:
        other = read_configuration(config_file)
        difference = "It changes nothing: the Configuration is as given." if other == configuration else ""
        scenarios.append(Scenario(_label(config_file, files), objects, other, difference))
    return _numbered(scenarios)


def _label(path: Path, files: Sequence[Path]) -> str:
    """The shortest end of the path that no other file's path has."""
    others = [file for file in files if file != path]
    for length in range(1, len(path.parts)):
        end = path.parts[-length:]
        if all(other.parts[-length:] != end for other in others):
            return str(Path(*end))
    return str(path)


def _numbered(scenarios: Sequence[Scenario]) -> list[Scenario]:
    """Add a number to each name that an earlier scenario has."""
    uses = Counter[str]()
    numbered = []
    for scenario in scenarios:
        name = scenario.name
        uses[name] += 1
        if uses[name] > 1:
            name = f"{name} ({uses[name]})"
        numbered.append(scenario._replace(name=name))
    return numbered


def _difference(given: Sequence[Object], applied: Sequence[Object]) -> str:
    """Say which of the given objects the applied ones replace, and which are new."""
    before = {_title(obj): obj for obj in given}
    after = {_title(obj): obj for obj in applied}
    replaced = [title for title in after if title in before and before[title] != after[title]]
    added = [obj for title, obj in after.items() if title not in before]
    if not replaced and not added:
        return "It changes nothing: all its objects are as given."
    sentence = f"It replaces {some_of(replaced) or 'nothing'}"
    if not added:
        return f"{sentence}."
    sentences = [f"{sentence}, and adds {some_of([_title(obj) for obj in added])}."]
    untouched = [obj for title, obj in before.items() if title not in after]
    if question := _misspelling(added, untouched):
        sentences.append(question)
    return " ".join(sentences)


def _misspelling(added: Sequence[Object], untouched: Sequence[Object]) -> str:
    """Ask about the first new object whose name is close to that of a given one of its kind. Return "" if none is."""
    for obj in added:
        keys = [other.metadata.key for other in untouched if type(other) is type(obj)]
        if meant := nearest(obj.metadata.key, keys):
            return f"Should {obj.metadata.key} be {meant}?"
    return ""


def _title(obj: Object) -> str:
    return f"{BY_MODEL[type(obj)].kind} {obj.metadata.key}"
