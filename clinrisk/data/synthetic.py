"""A simulated cohort for the thesis's melanoma questionnaire, with known effects."""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from clinrisk.base.arrays import Array
from clinrisk.base.files import QUESTIONNAIRES
from clinrisk.data.answers import write_answers
from clinrisk.data.layout import Layout
from clinrisk.spec.schema import Schema

BASE_LOG_ODDS = -4.3
AGE_EFFECT_PER_YEAR = 0.035
# Log-odds added by each level, in the schema's order. Every other answer has no effect.
PLANTED_EFFECTS = {
    "naevi": (0.0, 0.6, 1.3, 2.2),
    "family_first_degree": (0.0, 1.5),
    "hair": (0.0, 0.2, 0.7, 1.4),
    "sunburns_child": (0.0, 0.4, 0.8, 1.3),
    "sunbed": (0.0, 0.3, 0.7, 1.2),
    "ancestry___2": (0.0, 1.0),
}
# Shares of each level, where they are not simply equal.
_PROPORTIONS = {
    "family_first_degree": (0.8, 0.2),
    "family_second_degree": (0.8, 0.2),
    "hair": (0.2, 0.45, 0.22, 0.13),
    "sunbed": (0.55, 0.2, 0.15, 0.1),
    "ever_smoked": (0.6, 0.4),
    "ancestry___1": (0.65, 0.35),
    "ancestry___2": (0.75, 0.25),
    "ancestry___5": (0.6, 0.4),
}
# These are correlated through one latent factor, in a Gaussian copula.
_FAIRNESS = {"hair", "eyes", "freckles", "burn", "tan"}
BLANK_SHARE = 0.03


def melanoma_schema() -> Schema:
    return Schema.load(QUESTIONNAIRES / "melanoma-demo.toml")


def synthetic_cohort(rows: int, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    layout = Layout(melanoma_schema())
    fairness = rng.normal(size=rows)
    drawn: dict[str, Array] = {}
    for item in layout.items:
        if levels := len(item.categories):
            default = (0.92, 0.08) if item.option else (1 / levels,) * levels
            latent = rng.normal(size=rows)
            if item.column in _FAIRNESS:
                latent = 0.6 * fairness + 0.8 * latent
            edges = np.cumsum(_PROPORTIONS.get(item.column, default))[:-1]
            drawn[item.column] = np.searchsorted(edges, ndtr(latent))
    drawn["smokes_now"] *= drawn["ever_smoked"]
    drawn["age"] = age = rng.normal(52, 15, rows).clip(18, 95).round()
    drawn["years_in_residence"] = (age * (3 * rng.random(rows)).clip(max=1)).round()
    drawn["height"] = height = rng.normal(164 + 13 * drawn["sex"], 7).clip(140, 210).round()
    drawn["weight"] = (rng.normal(26, 4, rows).clip(17, 45) * (height / 100) ** 2).round()

    log_odds = BASE_LOG_ODDS + AGE_EFFECT_PER_YEAR * (age - 50)
    for column, effects in PLANTED_EFFECTS.items():
        log_odds += np.array(effects)[drawn[column]]
    answers = np.column_stack([drawn[item.column] for item in layout.items]).astype(np.float32)
    skipped = rng.random((rows, len(layout.schema.questions))) < BLANK_SHARE
    answers[skipped[:, [item.question_index for item in layout.items]]] = np.nan
    outcome = np.where(rng.random(rows) < expit(log_odds), "Yes", "No")
    return write_answers(layout, answers).assign(melanoma=outcome)
