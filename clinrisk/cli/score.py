"""`clinrisk predict`, `evaluate` and `explain`."""

import argparse
import sys
from contextlib import nullcontext

from clinrisk.base.files import atomic_output, check_writable
from clinrisk.cli.common import (
    MODEL_HELP,
    Commands,
    add_data,
    add_json,
    print_json,
    print_report,
    read_data,
    reading_options,
    warn,
)


def register(commands: Commands) -> None:
    predict = commands.add_parser("predict", help="write a CSV with each row's risk")
    evaluate = commands.add_parser("evaluate", help="measure a model on rows with known outcomes")
    explain = commands.add_parser("explain", help="show what each answer adds to one row's risk")
    for parser in (predict, evaluate, explain):
        parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
        add_data(parser)
    predict.add_argument("--out", metavar="FILE", help="default: standard output")
    for parser in (predict, explain):
        parser.add_argument(
            "--baseline-risk",
            type=float,
            metavar="R",
            help="for a case-control model: the risk, 0 to 1, before any answer is known",
        )
    predict.set_defaults(run=run_predict)
    add_json(evaluate)
    evaluate.set_defaults(run=run_evaluate)
    explain.add_argument("--row", type=int, default=1, metavar="N", help="counted from 1")
    add_json(explain)
    explain.set_defaults(run=run_explain)


def run_predict(arguments: argparse.Namespace) -> None:
    from clinrisk.tables.chunks import read_chunks
    from clinrisk.tables.write import write_csv
    from clinrisk.workspace.catalog import load

    if arguments.out:
        check_writable(arguments.out)
    predictor = load(arguments.model)
    chunks = read_chunks(
        arguments.data, predictor.schema.columns, warn, **reading_options(arguments)
    )
    with atomic_output(arguments.out) if arguments.out else nullcontext(sys.stdout.buffer) as file:
        results = predictor.predict_chunks(chunks, arguments.baseline_risk, warn)
        for number, chunk in enumerate(results):
            write_csv(chunk, file, header=not number)


def run_evaluate(arguments: argparse.Namespace) -> None:
    from clinrisk.workspace.catalog import load

    predictor = load(arguments.model)
    report = predictor.evaluate(read_data(arguments, predictor.schema.columns), notify=warn)
    (print_json if arguments.json else print_report)(report)


def run_explain(arguments: argparse.Namespace) -> None:
    from clinrisk.report.wording import format_of
    from clinrisk.workspace.catalog import load

    predictor = load(arguments.model)
    table = read_data(arguments, predictor.schema.columns)
    found = predictor.explain(
        table, arguments.row, baseline_risk=arguments.baseline_risk, notify=warn
    )
    if arguments.json:
        print_json(found)
        return
    scale = format_of(predictor, arguments.baseline_risk)
    print(*found["notes"], f"{scale.level(found['baseline']):>8}  with nothing answered", sep="\n")
    for name, amount in sorted(found["contributions"].items(), key=lambda pair: -abs(pair[1])):
        if amount:
            print(f"{scale.change(amount):>8}  {name}")
    print(f"{scale.level(found[scale.name]):>8}  for row {arguments.row}")
    print(f"Changes are in {scale.change_unit}.")
