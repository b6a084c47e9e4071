"""`clinrisk token`."""

import argparse

from clinrisk.cli.common import print_json, say
from clinrisk.cli.flags import Commands, add_command, add_json, add_repeatable
from clinrisk.cli.user import ACTOR


def days(text: str) -> int | None:
    return None if text == "never" else int(text)


def register(commands: Commands) -> None:
    parser = add_command(commands, "token", run, "manage the HTTP API's tokens")
    actions = parser.add_subparsers(dest="action", required=True)
    add_json(actions.add_parser("list", help="list the tokens, with their expiry and last use"))
    for action, text in {"add": "create a token, and print it", "revoke": "end a token"}.items():
        named = actions.add_parser(action, help=text)
        named.add_argument("name", metavar="NAME", help="the system that uses it")
    add, text = actions.choices["add"], "how long it lasts, or never to expire (default: 365)"
    add.add_argument("--days", type=days, default=argparse.SUPPRESS, metavar="N|never", help=text)
    add_repeatable(add, "--model", "MODEL", "a model to limit it to (default: every model)")


def run(arguments: argparse.Namespace) -> None:
    from clinrisk.workspace import tokens

    if arguments.action == "add":
        lifetime = getattr(arguments, "days", tokens.DEFAULT_DAYS)
        print(
            secret := tokens.add_token(arguments.name, ACTOR, days=lifetime, models=arguments.model)
        )
        say(str(tokens.find_token(secret)))
        say("Keep it now: it can't be shown again.")
    elif arguments.action == "revoke":
        tokens.revoke_token(arguments.name, ACTOR)
        say("Done.")
    elif arguments.json:
        print_json([vars(token) for token in tokens.list_tokens()])
    else:
        print("\n".join(map(str, tokens.list_tokens())) or "No tokens yet.")
