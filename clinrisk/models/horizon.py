"""A forecast seen from an earlier horizon than the one that it was trained for."""

from dataclasses import replace

from clinrisk.base.errors import ClinriskError
from clinrisk.data.layout import Layout
from clinrisk.models.ensemble import Ensemble
from clinrisk.spec.card import Card


def at_horizon(ensemble: Ensemble, card: Card, horizon: float) -> tuple[Ensemble, Card]:
    schema, outcome = ensemble.layout.schema, ensemble.layout.schema.outcome
    if not (outcome.is_forecast and outcome.follow_up_needed):
        raise ClinriskError("Only a forecast has a horizon to choose, and this model is not one.")
    if horizon == outcome.follow_up_needed:
        return ensemble, card
    if not 0 < horizon < outcome.follow_up_needed:
        unit = outcome.time_unit or f"units of '{outcome.follow_up}'"
        raise ClinriskError(
            f"This model forecasts up to {outcome.follow_up_needed:g} {unit}, and says nothing of "
            f"later. Give a horizon above 0 and up to that, in the same unit; got {horizon:g}."
        )
    # The action threshold is of the risk at the model's own horizon.
    shorter = outcome.changed(follow_up_needed=horizon, horizon="", action=None)
    ensemble = replace(ensemble, layout=Layout(schema.changed(outcome=shorter)))
    development, *validations = (each.at(horizon) for each in card.measurements)
    return ensemble, card.changed(
        outcome_mean=ensemble.predict(ensemble.layout.blank())[0],
        measurements=[development, *(each for each in validations if each.evaluation.metrics)],
    )
