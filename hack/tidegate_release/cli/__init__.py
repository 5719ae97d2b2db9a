"""The commands: they read arguments and hand over."""
