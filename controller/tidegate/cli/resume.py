"""`tidegate resume`"""

import asyncio

from tidegate.cli.live import options
from tidegate.cli.live.holding import set_held


def command(
    jobs: options.JobNames,
    namespace: options.Namespace = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Put held Jobs back in line, at the place that their priority and age give them."""
    asyncio.run(set_held(jobs, False, namespace, kubeconfig, context))
