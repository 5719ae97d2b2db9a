"""Runs the commands that need no cluster."""

import yaml
from typer.testing import CliRunner

from tidegate.cli.main import app


def tidegate(*arguments, stdin=None):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], input=stdin, catch_exceptions=False)


def as_yaml(*manifests):
    return yaml.safe_dump_all(manifests, sort_keys=False)
