"""Internal-external validation: each site or period is held out in turn."""

from collections.abc import Callable

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError
from clinrisk.base.progress import Reporter
from clinrisk.data.checks.cohort import obstacles
from clinrisk.data.cohort import Cohort, Rows
from clinrisk.data.layout import Layout
from clinrisk.evaluation.subgroups import shown_groups
from clinrisk.models.ensemble import Ensemble
from clinrisk.spec.card import SiteValidation
from clinrisk.training.validation.cross_validation import Fold, HeldOut, cross_validate


def site_masks(layout: Layout, cohort: Cohort) -> dict[str, Array]:
    """Each site's test set. A column with too few usable sites is refused before any training."""
    column = layout.schema.validate_by
    sites = shown_groups(cohort, column).masks
    if len(sites) < 2:
        raise ClinriskError(
            f"Holding out by '{column}' takes two groups with 10 rows of each outcome. Choose "
            "another column, or merge its values."
        )
    for name, test in sites.items():
        if problems := obstacles(layout, cohort.take(_without_patients_of(cohort.rows, test))):
            raise ClinriskError(
                f"Without '{column}' {name}, no model can be trained. ", problems[0]
            )
    return sites


def _without_patients_of(rows: Rows, test: Array) -> Array:
    return ~np.isin(rows.patients, rows.patients[test])


def validate_by_site(
    rows: Rows,
    sites: dict[str, Array],
    train: Callable[[Rows, Reporter], Ensemble],
    report: Reporter,
) -> HeldOut:
    def train_without(fold: Fold) -> Ensemble:
        return train(rows.take(_without_patients_of(rows, ~fold.training)), fold.report)

    return cross_validate(rows, list(sites.values()), train_without, report)


def site_results(column: str, sites: dict[str, Array], held_out: HeldOut) -> SiteValidation:
    by_site = {name: held_out.evaluation(test) for name, test in sites.items()}
    return SiteValidation(column=column, sites=by_site, pooled=held_out.evaluation())
