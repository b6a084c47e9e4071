"""The studies of what privacy costs."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.base.cells import name_key
from clinrisk.base.errors import listing
from clinrisk.base.progress import silent
from clinrisk.data.cohort import read_cohort
from clinrisk.models.ensemble import Ensemble
from clinrisk.privacy import noise
from clinrisk.privacy.anonymize import anonymize
from clinrisk.privacy.audit import FEWEST_ROWS, NOTES, audit
from clinrisk.privacy.minimize.short_form import ItemCuts, to_short_form
from clinrisk.privacy.minimize.shorten import check_agreement, shorten
from clinrisk.privacy.public_schema import FOR_NOISE, require_public
from clinrisk.privacy.quasi import PRESETS, preset, quasi_columns
from clinrisk.studies.study import Arm, StudyContext, StudyDesign

EPSILONS = (0.1, 0.3, 0.5, 0.7, 1.0, 2.0, 5.0, 10.0, 30.0, 100.0)


def epsilon(context: StudyContext) -> StudyDesign:
    layout, rows, options, arms = context.layout, context.cohort.rows, context.options, []
    require_public(layout.schema, FOR_NOISE, confirmed=options.public_schema)
    for model in options.models or [layout.outcome_type.baseline_kind]:
        for value in options.epsilons or EPSILONS:
            rng = np.random.default_rng(options.seed)
            answers = noise.noised_answers(layout, rows.answers, value, rng)
            labels = {"model": model, "epsilon": value}
            arms.append(context.arm(labels, replace(rows, answers=answers), model=model))
        arms.append(context.arm({"model": model, "epsilon": "no noise"}, rows, model=model))
    note = "Laplace noise is added to the training rows' numbers. The test rows are real."
    return StudyDesign(arms, [note, *noise.NOTES], folds=5)


def privacy(context: StudyContext) -> StudyDesign:
    layout, options, arms = context.layout, context.options, []
    check_agreement(options.agreement)
    scenarios = {name: preset(layout, name) for name in PRESETS}
    for model in options.models or (layout.outcome_type.baseline_kind, "nonnegative", "attentive"):
        chain = _Chain(context, context.arm({}, model=model).train, model)
        stages: dict[tuple[str, str], Callable[[Array], Ensemble]] = {}
        stages["none", "original"] = chain.original
        for name, quasi in scenarios.items():
            stages[name, "anonymized"] = partial(chain.anonymized, quasi)
            stages[name, "then minimized"] = partial(chain.minimized, quasi)
        for (name, step), train in stages.items():
            labels = {"model": model, "quasi_identifiers": name, "step": step}
            arms.append(Arm(labels, train, measure=chain.measure))
    notes = [
        f"Anonymized to k = {options.k}, then the quasi-identifiers minimized at "
        f"{options.agreement:.0%} agreement. All is measured on real, untouched rows.",
        *(f"'{name}' is {listing(scenarios[name], 30)}." for name in ("few", "many")),
        NOTES[0],
    ]
    return StudyDesign(arms, notes, folds=3)


@dataclass
class _Chain:
    """One kind's models on each fold, each step starting from the one before."""

    context: StudyContext
    train: Callable[[Array], Ensemble]
    model: str
    _cache: dict[object, Ensemble] = field(default_factory=dict)

    def original(self, training: Array) -> Ensemble:
        if (key := training.tobytes()) not in self._cache:
            self._cache[key] = self.train(training)
        return self._cache[key]

    def anonymized(self, quasi: list[str], training: Array) -> Ensemble:
        context = self.context
        if (key := (training.tobytes(), *quasi)) not in self._cache:
            table = context.cohort.table.iloc[context.cohort.table_rows[training]]
            table = anonymize(self.original(training), table, quasi, context.options.k).table
            rows = read_cohort(context.layout, table).rows
            self._cache[key] = context.learner(model=self.model)(rows)
        return self._cache[key]

    def minimized(self, quasi: list[str], training: Array) -> Ensemble:
        context, items = self.context, self.context.layout.items
        names = set(map(name_key, [*quasi, *quasi_columns(context.layout, context.table, quasi)]))
        only = {i.index for i in items if names & {name_key(i.question.name), name_key(i.column)}}
        rows, full = context.cohort.rows.take(training), self.anonymized(quasi, training)
        short, form = shorten(full, rows, context.options.agreement, silent, only=only)
        return short if short is full else _ShortFormAdapter(**vars(full), short=short, form=form)

    def measure(self, ensemble: Ensemble, training: Array) -> dict[str, float]:
        rows = self.context.cohort.rows
        asked = ensemble.short if isinstance(ensemble, _ShortFormAdapter) else ensemble
        columns = {"items_asked": float(len(asked.layout.asked))}
        if (~training).sum() >= FEWEST_ROWS:
            attack = audit(ensemble, rows.take(training), rows.take(~training))
            columns = {
                "attack_auroc": attack.auroc.value,
                "hit_rate": attack.hit_rate.value,
            } | columns
        return columns


@dataclass(frozen=True, kw_only=True)
class _ShortFormAdapter(Ensemble):
    """A short form that takes the full form's answers, so that every arm is given the same rows."""

    short: Ensemble
    form: ItemCuts

    def linear(self, answers: Array) -> Array:
        return self.short.linear(to_short_form(self.form, answers))

    def raw(self, answers: Array) -> Array:
        return self.short.raw(to_short_form(self.form, answers))

    def margins(self, answers: Array) -> Array:
        return self.short.margins(to_short_form(self.form, answers))
