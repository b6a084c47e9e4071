"""The studies that vary the model: its kind, its imputer, its size and its loss."""

from dataclasses import replace
from typing import Any

import numpy as np

from clinrisk.base.errors import ClinriskError
from clinrisk.base.notices import Notice, sentences
from clinrisk.spec.kinds import kinds_for
from clinrisk.studies.study import StudyContext, StudyDesign

WIDTHS = (16, 32, 64, 128)
LOSSES: dict[str, dict[str, Any]] = {
    "cross-entropy": {"loss": "cross-entropy"},
    "weighted": {"loss": "weighted"},
    **{f"focal, alpha {alpha}": {"loss": "focal", "alpha": alpha} for alpha in (0.5, 0.7, 0.9)},
}


def _feasible(
    context: StudyContext, wanted: list[tuple[dict[str, Any], dict[str, Any]]]
) -> StudyDesign:
    arms, reasons = [], []
    for labels, choices in wanted:
        try:
            arms.append(context.arm(labels, **choices))
        except ClinriskError as error:
            reasons.append(error.notice)
    reasons = list(dict.fromkeys(reasons))
    if not arms:
        raise ClinriskError(sentences(reasons))
    return StudyDesign(arms, [Notice("Left out: ", reason) for reason in reasons])


def compare(context: StudyContext) -> StudyDesign:
    for model in context.options.models:
        context.arm({}, model=model)
    models = context.options.models or kinds_for(context.layout.schema.outcome.kind)
    return _feasible(context, [({"model": model}, {"model": model}) for model in models])


def imputation(context: StudyContext) -> StudyDesign:
    if context.layout.schema.outcome.is_forecast:
        raise ClinriskError("No kind that forecasts takes an imputer. Choose another study.")
    imputers: dict[str, dict[str, Any]] = {
        name: {"imputer": name} for name in ("mean", "iterative")
    }
    imputers |= {f"knn, k {k}": {"imputer": "knn", "neighbours": k} for k in range(1, 11)}
    wanted = [
        ({"model": model, "imputer": name}, {"model": model, **choices})
        for model in context.options.models or [context.layout.outcome_type.baseline_kind]
        for name, choices in imputers.items()
    ]
    design = _feasible(context, wanted)
    blank = np.isnan(context.cohort.answers).mean()
    note = f"{blank:.1%} of the answers are blank. The half-blank column shows larger gaps."
    return replace(design, notes=[note, *design.notes])


def ablation(context: StudyContext) -> StudyDesign:
    options, arms = context.options, []
    losses = LOSSES if context.layout.outcome_type.has_classes else {"squared error": {}}
    for model in options.models or ("attentive", "nonnegative"):
        for width in options.widths or WIDTHS:
            labels = {"model": model, "varied": "width", "setting": f"width {width}"}
            arms.append(context.arm(labels, model=model, width=width, members=1))
        for name, loss in losses.items():
            for optimizer in ("adam", "rmsprop"):
                labels = {"model": model, "varied": "loss", "setting": f"{name}, {optimizer}"}
                choices = {"model": model, "optimizer": optimizer, **loss}
                arms.append(context.arm(labels, members=1, **choices))
    arms = [arm for arm in arms if options.vary in (None, arm.labels["varied"])]
    counted = [
        replace(arm, measure=lambda model, _: {"parameters": model.parameters}) for arm in arms
    ]
    return StudyDesign(counted, ["Each row is a single network, not an ensemble."], folds=5)
