"""`clinrisk anonymize`, `minimize`, `noise` and `audit`."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clinrisk.base.errors import ClinriskError
from clinrisk.base.files import atomic_output, check_writable
from clinrisk.cli.common import (
    MODEL_HELP,
    Commands,
    add_data,
    add_json,
    add_reading,
    print_json,
    read_data,
    say,
    warn,
)
from clinrisk.cli.train import ProgressPrinter, print_step, save_and_report

if TYPE_CHECKING:
    import pandas as pd

    from clinrisk.models.predictor import Predictor
    from clinrisk.privacy.steps import StepOutput


def register(commands: Commands) -> None:
    anonymize = commands.add_parser("anonymize", help="make a table k-anonymous, guided by a model")
    minimize = commands.add_parser("minimize", help="give a model a shorter, coarser form")
    noise = commands.add_parser("noise", help="retrain a model with noise on the numeric columns")
    audit = commands.add_parser("audit", help="test whether a model reveals who it was trained on")
    runs = {anonymize: run_anonymize, minimize: run_minimize, noise: run_noise, audit: run_audit}
    for parser, run in runs.items():
        parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
        parser.set_defaults(run=run)
        add_json(parser)
        if parser is not audit:
            add_data(parser)
            parser.add_argument("--out", required=True, metavar="FILE", help="the file to write")

    add = anonymize.add_argument
    add(
        "--qi",
        action="extend",
        nargs="+",
        default=[],
        metavar="COL",
        help="a quasi-identifier; repeatable",
    )
    add(
        "--qi-preset",
        choices=("few", "many", "all"),
        help="a few demographics, many, or all questions",
    )
    add("-k", required=True, type=int, metavar="K", help="the fewest patients in a group")
    add("--model-out", metavar="FILE", help="also retrain the model on the anonymized table")
    add = minimize.add_argument
    add(
        "--agreement",
        required=True,
        type=float,
        metavar="A",
        help="the share of decisions to keep, such as 0.9",
    )
    add("--drop", action="append", default=[], metavar="COL", help="never ask this; repeatable")
    add("--drop-care-markers", action="store_true", help="never ask about care received")
    noise.add_argument("--epsilon", required=True, type=float, metavar="E", help="for each number")
    audit.add_argument(
        "--members", required=True, metavar="DATA", help="rows that it was fitted to"
    )
    audit.add_argument(
        "--others", required=True, metavar="DATA", help="like rows that it never saw"
    )
    add_reading(audit)


def _step(
    arguments: argparse.Namespace, predictor: Predictor, table: pd.DataFrame, **request: Any
) -> StepOutput:
    from clinrisk.privacy.steps import PrivacySteps, Request
    from clinrisk.training.trainer import Trainer

    wanted, name = Request.parse(request, "the flags"), Path(arguments.model).name
    return PrivacySteps(
        predictor, name, table, wanted, Trainer(notify=warn), ProgressPrinter()
    ).run()


def _finish(arguments: argparse.Namespace, predictor: Predictor, path: str, kind: str) -> None:
    if not arguments.json:
        save_and_report(predictor, path)
        return
    predictor.save(path)
    step = next(step for step in reversed(predictor.card.privacy) if step.kind == kind)
    print_json(step.figures | {"notes": step.notes})


def run_anonymize(arguments: argparse.Namespace) -> None:
    from clinrisk.privacy.anonymize import anonymize
    from clinrisk.privacy.quasi import preset
    from clinrisk.tables.write import write_csv
    from clinrisk.workspace.catalog import load

    if not arguments.qi and not arguments.qi_preset:
        raise ClinriskError("Name the quasi-identifiers with --qi, or choose a --qi-preset.")
    for path in filter(None, [arguments.out, arguments.model_out]):
        check_writable(path)
    predictor, table = load(arguments.model), read_data(arguments)
    quasi = arguments.qi + (
        preset(predictor.layout, arguments.qi_preset) if arguments.qi_preset else []
    )
    if arguments.model_out:
        result = _step(arguments, predictor, table, step="anonymize", quasi=quasi, k=arguments.k)
        released = result.released
        _finish(arguments, result.predictor, arguments.model_out, "anonymize")
    else:
        found = anonymize(predictor.ensemble, table, quasi, arguments.k)
        released = found.released
        for message in found.warnings:
            warn(message)
        if arguments.json:
            print_json(found.step.figures | {"notes": found.step.notes})
        else:
            print_step(found.step)
    with atomic_output(arguments.out) as file:
        write_csv(released, file)
    say(f"Wrote the anonymized table to {arguments.out}.")


def run_minimize(arguments: argparse.Namespace) -> None:
    from clinrisk.workspace.catalog import load

    check_writable(arguments.out)
    predictor = load(arguments.model)
    table = read_data(arguments, predictor.schema.columns)
    request = {
        "agreement": arguments.agreement,
        "drop": arguments.drop,
        "care_markers": arguments.drop_care_markers,
    }
    result = _step(arguments, predictor, table, step="minimize", **request)
    _finish(arguments, result.predictor, arguments.out, "minimize")


def run_noise(arguments: argparse.Namespace) -> None:
    from clinrisk.workspace.catalog import load

    check_writable(arguments.out)
    predictor = load(arguments.model)
    table = read_data(arguments, predictor.schema.columns)
    result = _step(arguments, predictor, table, step="noise", epsilon=arguments.epsilon)
    _finish(arguments, result.predictor, arguments.out, "noise")


def run_audit(arguments: argparse.Namespace) -> None:
    from clinrisk.data.cohort import read_cohort
    from clinrisk.privacy.audit import audit, audit_step
    from clinrisk.workspace.catalog import load

    predictor, groups = load(arguments.model), []
    for path in (arguments.members, arguments.others):
        cohort = read_cohort(
            predictor.layout, read_data(arguments, predictor.schema.columns, path=path)
        )
        for message in cohort.warnings():
            warn(f"{path}: {message}")
        groups.append(cohort.rows)
    found = audit(predictor.ensemble, groups[0], groups[1])
    if arguments.json:
        print_json(found.as_json())
    else:
        print_step(audit_step({arguments.model: found}))
