"""`clinrisk study`."""

import argparse
from functools import partial

from clinrisk.cli.common import print_json, save_csv, warn
from clinrisk.cli.flags import Commands, add_command, add_data, add_json
from clinrisk.cli.hints import add_hints, read_described
from clinrisk.cli.messages import offer_cures
from clinrisk.cli.train import ProgressPrinter, add_public_schema
from clinrisk.spec.studies import STUDIES

PRINTED_COLUMNS = 12


def register(commands: Commands) -> None:
    parser = add_command(commands, "study", run, "measure many ways to train on the same folds")
    parser.add_argument("study", choices=STUDIES, metavar="KIND", help=", ".join(STUDIES))
    add_data(parser)
    add_hints(parser)
    add_json(parser)
    parser.add_argument("--out", metavar="FILE", help="also write the whole table as CSV")
    group = parser.add_argument_group("the study (it has its own defaults)")
    add = group.add_argument
    add_many = partial(add, action="append")
    add_many("--model", dest="models", metavar="KIND", help="a kind to try; repeatable")
    add_many("--width", dest="widths", type=int, metavar="N", help="for ablation; repeatable")
    add("--vary", choices=("width", "loss"), help="for ablation: only this part")
    add_many("--epsilon", dest="epsilons", type=float, metavar="E", help="for epsilon; repeatable")
    add_public_schema(group)
    add("-k", type=int, metavar="K", help="for privacy: the smallest group (default: 10)")
    add("--agreement", type=float, metavar="A", help="for privacy (default: 0.9)")
    add("--site", metavar="COL", help="for federation: the column that names the sites")
    text = "for federation: stratified sites (default: 2, 3 and 4)"
    add("--parts", type=int, metavar="N", help=text)
    add("--folds", type=int, metavar="N", help="folds of the cross-validation")
    add("--rows", type=int, metavar="N", help="use a random sample of about this many rows")
    add("--preset", metavar="NAME", help="paper: the papers' settings for the networks")
    add("--seed", type=int, metavar="N", help="default: 0")
    add("--device", metavar="D", help="auto, cpu, cuda or mps")
    offer_cures(parser, "model")


def run(arguments: argparse.Namespace) -> None:
    from clinrisk.data.checks.reporting import refuse_subgroups
    from clinrisk.studies.runner import run_study
    from clinrisk.studies.study import Options

    refuse_subgroups(arguments.subgroups, "A study")
    given = {n: v for n in Options.model_fields if (v := getattr(arguments, n)) is not None}
    options = Options.parse(given, "the study's flags")
    table, schema = read_described(arguments, warn, *filter(None, [options.site]))
    study = run_study(
        arguments.study, table, schema, options, notify=warn, report=ProgressPrinter()
    )
    if arguments.out:
        save_csv(study.table(), arguments.out)
    if arguments.json:
        print_json(study.model_dump(mode="json"))
        return
    print(f"{study.folds}-fold cross-validation on {study.n:,} rows")
    print(study.table().iloc[:, :PRINTED_COLUMNS].round(4).to_string(index=False))
    print(*study.notes, "--json and --out give every column.", sep="\n")
