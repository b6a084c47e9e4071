"""`clinrisk models`."""

import argparse

from clinrisk.cli.common import print_json, warn
from clinrisk.cli.flags import Commands, add_command, add_json


def register(commands: Commands) -> None:
    add_json(add_command(commands, "models", run, "list the models that can be used by name"))


def run(arguments: argparse.Namespace) -> None:
    from clinrisk.workspace.catalog import usable

    models = [entry.describe() for entry in usable(warn).values()]
    if arguments.json:
        print_json(models)
        return
    width = max((len(model["name"]) for model in models), default=0)
    for model in models:
        summary = model["summary"] or model["title"]
        print(f"{model['name']:<{width}}  {model['kind']:<11}  {summary}")
