"""`tidegate simulate`."""

import gc
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from tidegate.api.meta import Object
from tidegate.api.node import Node
from tidegate.api.topology import Topology
from tidegate.cli import options
from tidegate.cli.output import print_data
from tidegate.cli.simulation import page
from tidegate.cli.simulation.progress import progress
from tidegate.cli.simulation.resources import shown_resources, unused_resources
from tidegate.cli.simulation.scenarios import scenarios_to_play
from tidegate.cli.simulation.text import show
from tidegate.integrations.frameworks import Frameworks
from tidegate.manifests.configuration import read_configuration
from tidegate.manifests.files import collector_paused
from tidegate.manifests.history.columns import TableOptions
from tidegate.manifests.history.rows import MAX_JOBS
from tidegate.manifests.simulation import read_simulation
from tidegate.playback.clock import SECOND
from tidegate.playback.simulation.figures import SIZES, curves, figures
from tidegate.playback.simulation.replay import Assumptions
from tidegate.playback.simulation.simulator import Simulator

NOT_SIMULATED = (
    "pod start-up, failures, activeDeadlineSeconds, the time that admission checks take, "
    "and the controller's own delays"
)


def _history(metavar: str | None, text: str, *flags: str, **limits: Any) -> Any:
    """An option that the help lists under "Replaying history"."""
    return typer.Option(*flags, metavar=metavar, help=text, rich_help_panel="Replaying history", **limits)


def command(
    files: options.Files,
    namespace: options.Namespace = "default",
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
    resize_seconds: Annotated[
        int, typer.Option(metavar="SECONDS", min=0, max=86400, help="For how long each growth or shrink stalls a Job.")
    ] = 0,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a page with a timeline and charts.")] = None,
    output: Annotated[
        Literal["json", "yaml"] | None, typer.Option("--output", "-o", help="Print the figures and every decision.")
    ] = None,
    size: Annotated[
        list[int] | None,
        typer.Option(
            metavar="N", min=1, help="Begin a class of Job sizes at this many GPUs, or pods. May be repeated."
        ),
    ] = None,
    column: Annotated[list[str] | None, _history("FIELD=NAME", "The column of a table that holds a field.")] = None,
    set_: Annotated[list[str] | None, _history("FIELD=VALUE", "A field's value in every row.", "--set")] = None,
    read_as: Annotated[
        list[str] | None, _history("FIELD=UNIT", "A column's unit, as in run=minutes or arrival=day-first.")
    ] = None,
    assume_limit: Annotated[
        float | None,
        _history("FACTOR", "Invent missing time limits: this times the run time, in whole hours.", min=1, max=1000),
    ] = None,
    assume_backfill: Annotated[
        int | None, _history("SIZE", "Put tidegate.dev/backfill on jobs of up to this many GPUs, or pods.", min=1)
    ] = None,
    gpu_resource: Annotated[str, _history("NAME", "The resource that a table's GPUs are counted in.")] = "",
    any_flavor: Annotated[
        bool, _history(None, "Let jobs take other flavors than they ran on.", "--any-flavor")
    ] = False,
    as_recorded: Annotated[
        bool, _history(None, "Play exported Jobs as they ran, whatever their annotations say.", "--as-recorded")
    ] = False,
    max_jobs: Annotated[int, _history("N", "The most jobs to replay. Each takes 3 to 10 KiB.", min=1)] = MAX_JOBS,
) -> None:
    """Play Jobs against queues in virtual time, with the controller's own scheduler and no cluster.

    The files may also hold history: CSV tables, the output of sacct --parsable2, or finished Jobs from kubectl.

    \b
    For other Jobs, these annotations give the times:
      tidegate.dev/arrival-seconds  on the Job: when it is submitted (0)
      tidegate.dev/run-seconds      on the pod template: how long a pod runs
      tidegate.dev/stop-seconds     on the pod template: its time to stop (0)
      tidegate.dev/resize-seconds   on the Job: its own --resize-seconds
    """
    with collector_paused():
        settings = read_configuration(config)
        tables = TableOptions.parse(column or (), set_ or (), read_as or ())._replace(max_jobs=max_jobs)
        assumptions = Assumptions(assume_limit, assume_backfill, any_flavor, gpu_resource, as_recorded)
        objects, jobs, notes = read_simulation(files, namespace, tables, assumptions, Frameworks(settings.integrations))

        scenarios = scenarios_to_play(
            objects,
            settings,
            namespace,
            no_resize=compare_no_resize,
            queue_files=compare_queues or (),
            config_file=compare_config,
        )
        results = []
        drawn = []
        for scenario in scenarios:
            with progress(scenario.name, len(jobs)) as on_end:
                simulation = Simulator(scenario.objects, jobs, scenario.configuration, resize_seconds * SECOND)
                simulation.run(on_end)
            result = figures(scenario.name, simulation, size or SIZES)
            if scenario.difference:
                result["difference"] = scenario.difference
            results.append(result)
            if html:
                drawn.append(result | curves(simulation))
            del simulation
            gc.collect()  # it has cycles, and a long history takes much memory
        del jobs

        if unused := unused_resources(results):
            notes.append(f"No Job held any {' or '.join(unused)}.")
        notes.append(_not_simulated(objects))
        if html:
            page.write(html, {"scenarios": drawn, "resources": shown_resources(results), "notes": notes})
        if output:
            print_data({"scenarios": results, "notes": notes}, output)
        elif html:
            show(results, [*notes, f"Wrote {html}."])
        else:
            show(results, notes)


def _not_simulated(objects: Sequence[Object]) -> str:
    models = {type(obj) for obj in objects}
    if Node in models and Topology in models:
        return f"Not simulated: {NOT_SIMULATED}."
    return f"Not simulated: nodes, {NOT_SIMULATED}."
