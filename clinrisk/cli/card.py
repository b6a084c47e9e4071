"""`clinrisk card` and `clinrisk recalibrate`."""

import argparse
from pathlib import Path

from clinrisk.base.files import atomic_output, check_writable
from clinrisk.cli.common import MODEL_HELP, Commands, add_data, read_data, say, warn
from clinrisk.cli.train import save_and_report


def register(commands: Commands) -> None:
    card = commands.add_parser("card", help="write a model's card as one HTML file")
    recalibrate = commands.add_parser("recalibrate", help="calibrate a model to other patients")
    for parser, run in ((card, run_card), (recalibrate, run_recalibrate)):
        parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
        parser.add_argument("--out", required=True, metavar="FILE", help="the file to write")
        parser.set_defaults(run=run)
    add_data(recalibrate)
    recalibrate.add_argument("--population", required=True, metavar="TEXT", help="who they are")


def run_card(arguments: argparse.Namespace) -> None:
    from clinrisk.report.card.page import card_page
    from clinrisk.workspace.catalog import load

    page = card_page(load(arguments.model), Path(arguments.model).stem)
    with atomic_output(arguments.out) as file:
        file.write(page.encode())
    say(f"Wrote {arguments.out}.")


def run_recalibrate(arguments: argparse.Namespace) -> None:
    from clinrisk.training.validation.external import Validation
    from clinrisk.workspace.catalog import load

    check_writable(arguments.out)
    predictor = load(arguments.model)
    found = Validation.of(predictor, read_data(arguments, predictor.schema.columns))
    for message in found.cohort.warnings():
        warn(message)
    save_and_report(found.recalibrated(arguments.population), arguments.out)
