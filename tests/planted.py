"""A small questionnaire with every kind of question, and tables with known true risks."""

import numpy as np
import pandas as pd
from scipy.special import expit

from clinrisk.data.answers import read_answers
from clinrisk.data.cohort import Rows
from clinrisk.data.layout import Layout
from clinrisk.outcomes.binary import Binary
from clinrisk.spec.schema import Schema

KINDS = ["attentive", "nonnegative", "logistic"]
SCHEMA = Schema.from_toml(b"""
[outcome]
column = "ill"
positive = ["Yes"]
negative = ["No"]

[[questions]]
name = "smoker"
kind = "choice"
levels = ["Never", "Former", "Current"]

[[questions]]
name = "age"
kind = "number"
min = 0
max = 120

[[questions]]
name = "symptoms"
kind = "checkboxes"
options = [{name = "itch"}, {name = "bleed"}, {name = "ache"}]

[[questions]]
name = "height"
kind = "number"
unit = "m"
min = 1
max = 2.4

[[questions]]
name = "weight"
kind = "number"
unit = "kg"
min = 25
max = 300

[[questions]]
name = "bmi"
kind = "number"
min = 10
max = 90
derived = {formula = "bmi", inputs = ["height", "weight"]}
""")
SCORE_SCHEMA = SCHEMA.changed(outcome={"column": "score", "kind": "numeric"})
LAYOUT = Layout(SCHEMA)
SMOKER, AGE, ITCH, BLEED, ACHE, HEIGHT, WEIGHT, BMI = range(8)


def true_risk(table):
    smoking = table["smoker"].map({"Never": 0.0, "Former": 0.5, "Current": 1.2})
    symptoms = 0.6 * table["itch"] + 1.4 * table["bleed"]
    return expit(-2.6 + 0.05 * (table["age"] - 55) + smoking + symptoms).to_numpy()


def planted_table(rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "smoker": rng.choice(["Never", "Former", "Current"], rows, p=[0.5, 0.3, 0.2]),
            "age": rng.integers(20, 90, rows),
            **{name: (rng.random(rows) < 0.25).astype(int) for name in ("itch", "bleed", "ache")},
            "height": rng.uniform(1.5, 1.95, rows).round(2),
            "weight": rng.uniform(50, 110, rows).round(1),
        }
    )
    table["ill"] = np.where(rng.random(rows) < true_risk(table), "Yes", "No")
    return table


def true_score(table):
    return (500 + 2 * table["age"] + 30 * table["bleed"]).to_numpy()


def scored_table(rows, seed):
    table = planted_table(rows, seed)
    return table.assign(score=true_score(table) + np.random.default_rng(seed).normal(0, 20, rows))


def visits_table(patients, seed):
    """Each patient's score scatters around a level of their own."""
    rng, who = np.random.default_rng(seed), np.repeat(np.arange(patients), 5)
    scores = rng.normal(50, 10, patients)[who] + rng.normal(0, 10, len(who))
    arm = rng.choice(["A", "B"], patients)[who]
    return pd.DataFrame(
        {"id": who, "visit": np.tile(range(5), patients), "qol": scores, "arm": arm}
    )


def answers_of(table):
    return read_answers(LAYOUT, table).values


def events_of(table):
    return (table["ill"] == "Yes").to_numpy(dtype=float)


def gappy_table(rows, seed):
    """The planted table with a tenth of its answers blank."""
    table = planted_table(rows, seed)
    blank = np.random.default_rng(seed + 1).random(table.shape) < 0.1
    return table.mask(blank & (table.columns != "ill"))


def event_rows(outcome):
    return Rows.of_outcomes(outcome, Binary())
