"""`clinrisk inspect`, `visits` and `synthesize`."""

import argparse

from clinrisk.base.errors import ClinriskError, ignore
from clinrisk.base.files import atomic_output
from clinrisk.cli.common import Commands, add_data, add_json, print_json, say, warn
from clinrisk.cli.hints import (
    add_hints,
    add_visits,
    describe_schema,
    read_visits,
    read_with_schema,
    visit_task,
)


def register(commands: Commands) -> None:
    parser = commands.add_parser("inspect", help="show a table's guessed schema and its problems")
    add_data(parser)
    add_hints(parser)
    parser.add_argument("--write-schema", metavar="FILE", help="save the schema, to edit or reuse")
    add_json(parser)
    parser.set_defaults(run=run_inspect)

    parser = commands.add_parser(
        "visits", help="turn a row for each visit into one for each patient"
    )
    add_data(parser)
    parser.add_argument("--group", required=True, metavar="COL", help="the patient id")
    parser.add_argument("--target", required=True, metavar="COL", help="the score")
    add_visits(parser, required=True)
    parser.add_argument("--out", required=True, metavar="FILE", help="the CSV file to write")
    parser.set_defaults(run=run_visits)

    parser = commands.add_parser("synthesize", help="write the synthetic melanoma cohort")
    parser.add_argument("--out", required=True, metavar="FILE", help="the CSV file to write")
    parser.add_argument("--rows", type=int, default=1_000, metavar="N", help="default: 1000")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    parser.set_defaults(run=run_synthesize)


def run_inspect(arguments: argparse.Namespace) -> None:
    from clinrisk.data.checks.inspection import inspect_table

    # The reader's notes are among the inspection's warnings.
    table, schema = read_with_schema(arguments, ignore)
    inspection = inspect_table(table, schema)
    if arguments.write_schema:
        schema.save(arguments.write_schema)
        say(f"Wrote {arguments.write_schema}.")
    report = inspection.as_json()
    if arguments.json:
        print_json(report)
        return
    print(f"{report['rows']:,} rows, of which {report['rows_used']:,} can be used.")
    print(describe_schema(schema, inspection.excluded))
    print("Warnings:" if report["warnings"] else "No warnings.")
    for warning in report["warnings"]:
        print(f"  - {warning}")


def run_visits(arguments: argparse.Namespace) -> None:
    from clinrisk.tables.write import write_csv

    task = visit_task(arguments)
    assert task
    table = read_visits(arguments, task, warn)
    with atomic_output(arguments.out) as file:
        write_csv(table, file)
    say(f"Wrote {len(table):,} patients to {arguments.out}.")


def run_synthesize(arguments: argparse.Namespace) -> None:
    from clinrisk.data.synthetic import synthetic_cohort
    from clinrisk.tables.formats.limits import MAX_ROWS
    from clinrisk.tables.write import write_csv

    if not 0 < arguments.rows <= MAX_ROWS or arguments.seed < 0:
        raise ClinriskError(f"Give 1 to {MAX_ROWS:,} rows, and a seed of 0 or more.")
    with atomic_output(arguments.out) as file:
        write_csv(synthetic_cohort(arguments.rows, arguments.seed), file)
    say(f"Wrote {arguments.rows:,} synthetic patients to {arguments.out}.")
