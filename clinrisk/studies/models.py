"""The studies that vary the model: its kind, its imputer, its size and its loss."""

from dataclasses import replace
from typing import Any

import numpy as np

from clinrisk.base.errors import ClinriskError
from clinrisk.spec.kinds import baseline_kind, kinds_for
from clinrisk.studies.study import StudyContext, StudyDesign

WIDTHS = (16, 32, 64, 128)
LOSSES: dict[str, dict[str, Any]] = {
    "cross-entropy": {"loss": "cross-entropy"},
    "weighted": {"loss": "weighted"},
    **{f"focal, alpha {alpha}": {"loss": "focal", "alpha": alpha} for alpha in (0.5, 0.7, 0.9)},
}


def _feasible(
    setting: StudyContext, wanted: list[tuple[dict[str, Any], dict[str, Any]]]
) -> StudyDesign:
    arms, reasons = [], []
    for labels, choices in wanted:
        try:
            arms.append(setting.arm(labels, **choices))
        except ClinriskError as error:
            reasons.append(str(error))
    reasons = list(dict.fromkeys(reasons))
    if not arms:
        raise ClinriskError(" ".join(reasons))
    return StudyDesign(arms, [f"Left out: {reason}" for reason in reasons])


def compare(setting: StudyContext) -> StudyDesign:
    for model in setting.options.models:
        setting.arm({}, model=model)
    models = setting.options.models or kinds_for(setting.layout.schema.outcome.kind)
    return _feasible(setting, [({"model": model}, {"model": model}) for model in models])


def imputation(setting: StudyContext) -> StudyDesign:
    imputers: dict[str, dict[str, Any]] = {
        name: {"imputer": name} for name in ("mean", "iterative")
    }
    imputers |= {f"knn, k {k}": {"imputer": "knn", "neighbours": k} for k in range(1, 11)}
    design = _feasible(
        setting,
        [
            ({"model": model, "imputer": name}, {"model": model, **choices})
            for model in setting.options.models
            or [baseline_kind(setting.layout.schema.outcome.kind)]
            for name, choices in imputers.items()
        ],
    )
    blank = np.isnan(setting.cohort.answers).mean()
    note = f"{blank:.1%} of the answers are blank. The half-blank column shows larger gaps."
    return replace(design, notes=[note, *design.notes])


def ablation(setting: StudyContext) -> StudyDesign:
    options, arms = setting.options, []
    for model in options.models or ("attentive", "nonnegative"):
        for width in options.widths or WIDTHS:
            labels = {"model": model, "varied": "width", "setting": f"width {width}"}
            arms.append(setting.arm(labels, model=model, width=width, members=1))
        for name, loss in (LOSSES if setting.layout.is_binary else {"squared error": {}}).items():
            for optimizer in ("adam", "rmsprop"):
                labels = {"model": model, "varied": "loss", "setting": f"{name}, {optimizer}"}
                arms.append(
                    setting.arm(labels, model=model, optimizer=optimizer, members=1, **loss)
                )
    arms = [arm for arm in arms if options.vary in (None, arm.labels["varied"])]
    counted = [
        replace(arm, measure=lambda model, _: {"parameters": model.parameters}) for arm in arms
    ]
    return StudyDesign(counted, ["Each row is a single network, not an ensemble."], folds=5)
