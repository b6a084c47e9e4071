"""`clinrisk token`."""

import argparse

from clinrisk.cli.common import print_json, say
from clinrisk.cli.flags import Commands, add_command, add_json
from clinrisk.cli.user import ACTOR


def register(commands: Commands) -> None:
    parser = add_command(commands, "token", run, "manage the HTTP API's tokens")
    actions = parser.add_subparsers(dest="action", required=True)
    add_json(actions.add_parser("list", help="list the tokens' names"))
    for action, text in {"add": "create a token, and print it", "revoke": "end a token"}.items():
        named = actions.add_parser(action, help=text)
        named.add_argument("name", metavar="NAME", help="the system that uses it")


def run(arguments: argparse.Namespace) -> None:
    from clinrisk.workspace import tokens

    if arguments.action == "add":
        print(tokens.add_token(arguments.name, ACTOR))
        say("Keep it now: it can't be shown again.")
    elif arguments.action == "revoke":
        tokens.revoke_token(arguments.name, ACTOR)
        say("Done.")
    elif arguments.json:
        print_json([dict(row) for row in tokens.list_tokens()])
    else:
        print("\n".join(row["name"] for row in tokens.list_tokens()) or "No tokens yet.")
