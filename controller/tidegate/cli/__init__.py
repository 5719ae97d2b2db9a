"""The tidegate command: one module a subcommand."""
