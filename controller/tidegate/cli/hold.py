"""`tidegate hold`"""

import asyncio

from tidegate.cli.live import options
from tidegate.cli.live.holding import set_held


def command(
    jobs: options.JobNames,
    namespace: options.Namespace = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Stop Jobs and keep them out of line until `tidegate resume`. Finished completions are kept."""
    asyncio.run(set_held(jobs, True, namespace, kubeconfig, context))
