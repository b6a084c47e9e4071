"""`clinrisk card` and `clinrisk recalibrate`."""

import argparse
from pathlib import Path

from clinrisk.base.files import atomic_output
from clinrisk.cli.common import load_model, load_model_and_data, say, warn
from clinrisk.cli.flags import Commands, add_command, add_data, add_model, add_out
from clinrisk.cli.train import save_and_report


def register(commands: Commands) -> None:
    card = add_command(commands, "card", run_card, "write a model's card as one HTML file")
    recalibrate = add_command(
        commands, "recalibrate", run_recalibrate, "calibrate a model to other patients"
    )
    for parser in (card, recalibrate):
        add_model(parser)
        add_out(parser)
    add_data(recalibrate)
    recalibrate.add_argument("--population", required=True, metavar="TEXT", help="who they are")


def run_card(arguments: argparse.Namespace) -> None:
    from clinrisk.report.card.page import card_page

    page = card_page(load_model(arguments), Path(arguments.model).stem)
    with atomic_output(arguments.out) as file:
        file.write(page.encode())
    say(f"Wrote {arguments.out}.")


def run_recalibrate(arguments: argparse.Namespace) -> None:
    from clinrisk.training.validation.external import Validation

    found = Validation.of(*load_model_and_data(arguments))
    for message in found.warnings():
        warn(message)
    save_and_report(found.recalibrated(arguments.population), arguments.out)
