"""`tidegate why`"""

import asyncio

from tidegate.answers.lookup import find, split_name
from tidegate.answers.snapshot import Model
from tidegate.answers.spans import in_one_unit
from tidegate.answers.why import why
from tidegate.api.codec import dump
from tidegate.api.timestamps import seconds_of
from tidegate.cli.live import options
from tidegate.cli.live.explanation import explain
from tidegate.cli.live.page import Page
from tidegate.cli.live.reading import read_cluster
from tidegate.cli.output import print_data
from tidegate.integrations.frameworks import Frameworks
from tidegate.kube.client import connect
from tidegate.kube.errors import Forbidden
from tidegate.kube.events import history_of

EVENTS_SHOWN = 3


def command(
    job: options.JobName,
    namespace: options.Namespace = None,
    output: options.Output = None,
    config: options.Config = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    wide: options.WideAnswer = False,
) -> None:
    """Explain why a Job waits, or runs with fewer pods than it wants, and what would change that.

    It also takes NAMESPACE/NAME, and the name of a Workload.
    """

    async def run() -> None:
        async with connect(kubeconfig, context) as client:
            snapshot, notes = await read_cluster(client, namespace or client.namespace, config)
            home, _, _ = split_name(job, Frameworks(snapshot.configuration.integrations))
            if home not in ("", snapshot.namespace) and not snapshot.has_every_job:
                snapshot, notes = await read_cluster(client, home, config)
            model = Model(snapshot)
            found = find(job, model)
            try:
                history = await history_of(client, found.metadata)
            except Forbidden:
                history = []
                notes.append("Its Events are hidden from you.")
        answer = why(found, model)
        if output:
            print_data(dump(answer) | {"history": history, "notes": notes}, output)
            return
        page = Page()
        explain(answer, page, wide=wide)
        lately = history if wide else history[-EVENTS_SHOWN:]
        ages = [in_one_unit(snapshot.now - seconds_of(event["time"])) for event in lately]
        page.bullets("Lately:", [f"{age} ago: {event['message']}" for age, event in zip(ages, lately, strict=True)])
        page.notes(notes)
        page.show()

    asyncio.run(run())
