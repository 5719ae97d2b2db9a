"""`tidegate why`"""

import asyncio

from tidegate.answers.spans import in_one_unit
from tidegate.api.codec import parse
from tidegate.api.meta import ObjectMeta
from tidegate.api.timestamps import seconds_of
from tidegate.api.visibility.questions import WHY, Question
from tidegate.api.visibility.why import Why
from tidegate.cli.live import options
from tidegate.cli.live.asking import ask
from tidegate.cli.live.explanation import explain
from tidegate.cli.live.page import Page
from tidegate.cli.output import print_data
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
            document = await ask(client, Question(WHY, namespace or client.namespace, job), config)
            answer = document["status"]
            notes = list(answer.pop("notes"))
            try:
                history = await history_of(client, parse(ObjectMeta, document["metadata"]))
            except Forbidden:
                history = []
                notes.append("Its Events are hidden from you.")
        if output:
            print_data(answer | {"history": history, "notes": notes}, output)
            return
        page = Page()
        explain(parse(Why, answer), page, wide=wide)
        lately = history if wide else history[-EVENTS_SHOWN:]
        ages = [in_one_unit(client.clock.now() - seconds_of(event["time"])) for event in lately]
        page.bullets("Lately:", [f"{age} ago: {event['message']}" for age, event in zip(ages, lately, strict=True)])
        page.notes(notes)
        page.show()

    asyncio.run(run())
