"""`tidegate simulate`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import typer
import yaml

from tidegate.answers.simulation.engine import Simulation
from tidegate.answers.simulation.figures import curves, figures
from tidegate.api.configuration import Resize
from tidegate.cli.manifests.files import collector_paused
from tidegate.cli.simulation import inputs, page, text

NOT_SIMULATED = (
    "nodes, pod start-up, failures, activeDeadlineSeconds, the time that admission checks take, "
    "and the controller's own delays"
)


def command(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE", readable=False, help="Queues and Jobs: files, folders, or - for stdin."),
    ],
    namespace: Annotated[
        str, typer.Option("--namespace", "-n", help="The namespace of objects that name none.")
    ] = "default",
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="The controller's Configuration.")] = None,
    compare_no_resize: Annotated[
        bool, typer.Option("--compare-no-resize", help="Also play with resizing off.")
    ] = False,
    compare_queues: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Also play with these queues applied over the first. May be repeated."),
    ] = None,
    compare_config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also play with this Configuration.")
    ] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a page with a timeline and charts.")] = None,
    output: Annotated[
        Literal["json", "yaml"] | None, typer.Option("--output", "-o", help="Print the figures and every decision.")
    ] = None,
) -> None:
    """Play Jobs against queues in virtual time, with the controller's own scheduler and no cluster.

    \b
    These annotations give the times:
      tidegate.dev/arrival-seconds  on the Job: when it is submitted (0)
      tidegate.dev/run-seconds      on the pod template: how long a pod runs
      tidegate.dev/stop-seconds     on the pod template: its time to stop (0)
    """

    def scenarios() -> Iterator[tuple[str, Simulation]]:
        yield "as given", Simulation(objects, jobs, settings)
        if compare_no_resize:
            yield (
                "no resizing",
                Simulation(objects, jobs, settings.model_copy(update={"resize": Resize(enabled=False)})),
            )
        for path in compare_queues or ():
            yield path.name, Simulation([*objects, *inputs.other_queues(path, namespace)], jobs, settings)
        if compare_config:
            yield compare_config.name, Simulation(objects, jobs, inputs.configuration(compare_config))

    with collector_paused():
        settings = inputs.configuration(config)
        objects, jobs, notes = inputs.read(files, namespace)
        played = [(name, simulation.run()) for name, simulation in list(scenarios())]
        results = [figures(name, simulation) for name, simulation in played]
        notes.append(f"Not simulated: {NOT_SIMULATED}.")
        if html:
            drawn = [result | curves(simulation) for result, (_, simulation) in zip(results, played, strict=True)]
            page.write(html, {"scenarios": drawn, "notes": notes})
        data = {"scenarios": results, "notes": notes}
        if output == "json":
            print(json.dumps(data, indent=2))
        elif output == "yaml":
            print(yaml.dump(data, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper), sort_keys=False), end="")
        else:
            text.show(results, [*notes, *([f"Wrote {html}."] if html else [])])
