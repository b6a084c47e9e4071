"""The study of what is lost by not pooling the rows, and gained over each site alone."""

from dataclasses import replace
from functools import partial

from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError
from clinrisk.base.progress import silent
from clinrisk.federated.plan import FederationPlan
from clinrisk.federated.schemes import SCHEMES
from clinrisk.federated.simulation import local_coordinator, sites_by_column, stratified_sites
from clinrisk.federated.site import FEWEST_PATIENTS
from clinrisk.models.ensemble import Ensemble
from clinrisk.studies.study import Arm, StudyContext, StudyDesign

PAPERS_PARTS = (2, 3, 4)


def federation(context: StudyContext) -> StudyDesign:
    layout, rows, options = context.layout, context.cohort.rows, context.options
    if options.site:
        partitions = [sites_by_column(context.table, context.cohort, options.site)]
    else:
        counts = [n for n in PAPERS_PARTS if n == 2 or len(rows) >= n * FEWEST_PATIENTS]
        counts = [options.parts] if options.parts else counts
        partitions = [stratified_sites(rows, n, options.seed) for n in counts]

    def federated(plan: FederationPlan, sites: dict[str, Array], used: Array) -> Ensemble:
        by_site = {name: rows.take(members & used) for name, members in sites.items()}
        coordinator = local_coordinator(layout, by_site, plan, context.trainer)
        return coordinator.train(None, silent).ensemble(layout)

    def alone(model: str, members: Array, used: Array) -> Ensemble:
        site_rows = rows.take(members & used)
        if site_rows.outcome.min() == site_rows.outcome.max() or site_rows.effective_size < 3:
            raise ClinriskError("It has too few rows of one outcome to train alone.")
        return context.learner(site_rows, model=model)(site_rows)

    arms = []
    for model in options.models or ["attentive"]:
        for mode in SCHEMES:
            fields = {"mode": mode, "choices": context.choices(model=model)}
            plan = FederationPlan.parse(fields, "the study")
            plan.check(private=False)
            for sites in partitions:
                labels = {"model": model, "training": f"{mode}, {len(sites)} sites"}
                arms.append(Arm(labels, partial(federated, plan, sites)))
        arms.append(context.arm({"model": model, "training": "pooled"}, model=model))
        arms += [
            Arm({"model": model, "training": f"{name} alone"}, partial(alone, model, members))
            for name, members in partitions[-1].items()
        ]
    arms.append(context.arm({"model": "dummy", "training": "pooled"}, model="dummy"))
    note = "Every model is tested on all sites' held-out rows: together, and then at each site."
    arms = [replace(arm, choices=None) for arm in arms]
    return StudyDesign(arms, [note], folds=5, groups=partitions[-1])
