"""`clinrisk predict`, `evaluate` and `explain`."""

import argparse
import sys
from contextlib import nullcontext

from clinrisk.base.files import atomic_output, check_writable
from clinrisk.cli.common import (
    load_model,
    load_model_and_data,
    print_json,
    print_report,
    reading_options,
    warn,
)
from clinrisk.cli.flags import Commands, add_command, add_data, add_json, add_model


def register(commands: Commands) -> None:
    predict = add_command(commands, "predict", run_predict, "write a CSV with each row's risk")
    evaluate = add_command(
        commands, "evaluate", run_evaluate, "measure a model on rows with known outcomes"
    )
    explain = add_command(
        commands, "explain", run_explain, "show what each answer adds to one row's risk"
    )
    for parser in (predict, evaluate, explain):
        add_model(parser)
        add_data(parser)
    predict.add_argument("--out", metavar="FILE", help="default: standard output")
    for parser in (predict, explain):
        text = "for a case-control model: the risk, 0 to 1, before any answer is known"
        parser.add_argument("--baseline-risk", type=float, metavar="R", help=text)
    add_json(evaluate)
    explain.add_argument("--row", type=int, default=1, metavar="N", help="counted from 1")
    add_json(explain)


def run_predict(arguments: argparse.Namespace) -> None:
    from clinrisk.tables.chunks import read_chunks
    from clinrisk.tables.write import write_csv

    if arguments.out:
        check_writable(arguments.out)
    predictor = load_model(arguments)
    options = reading_options(arguments)
    chunks = read_chunks(arguments.data, predictor.schema.columns, warn, **options)
    with atomic_output(arguments.out) if arguments.out else nullcontext(sys.stdout.buffer) as file:
        results = predictor.predict_chunks(chunks, arguments.baseline_risk, warn)
        for number, chunk in enumerate(results):
            write_csv(chunk, file, header=not number)


def run_evaluate(arguments: argparse.Namespace) -> None:

    predictor, table = load_model_and_data(arguments)
    report = predictor.evaluate(table, notify=warn)
    (print_json if arguments.json else print_report)(report)


def run_explain(arguments: argparse.Namespace) -> None:
    from clinrisk.report.wording import format_of

    predictor, table = load_model_and_data(arguments)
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
