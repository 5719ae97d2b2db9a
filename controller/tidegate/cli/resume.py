"""`tidegate resume`"""

import asyncio

from tidegate.cli.hold import names_or_selector, set_held
from tidegate.cli.live import options


def command(
    jobs: options.JobNames = None,
    namespace: options.Namespace = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    selector: options.Selector = None,
    config: options.Config = None,
) -> None:
    """Put held Jobs back in their queue, at the place that their priority and age give them."""
    asyncio.run(set_held(names_or_selector(jobs, selector), False, namespace, kubeconfig, context, selector, config))
