"""`clinrisk models`."""

import argparse

from clinrisk.cli.common import Commands, add_json, print_json, warn


def register(commands: Commands) -> None:
    parser = commands.add_parser("models", help="list the models that can be used by name")
    add_json(parser)
    parser.set_defaults(run=run)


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
