"""The `tidegate` command: options in, text out.

Each subcommand is a module with a function `command`, which `main` imports once it is chosen. The work is done in
`answers`, `manifests`, `runtime` or `sandbox`. A `CommandError` or `KubeError` becomes one line and exit status 1.
"""
