"""A small model with a threshold, which no longer asks about smoking."""

import clinrisk
from clinrisk.base.errors import ignore
from clinrisk.spec.clinical import Action
from clinrisk.spec.schema import Schema
from tests.simulated_designs import QUESTIONS, YES_NO, population

ACTION = Action(threshold=0.1, above="Test.", below="Don't test.", reason="A test is cheap.")
SCHEMA = Schema(
    questions=QUESTIONS, outcome=YES_NO.changed(action=ACTION), retired={"smoking": "It misled."}
)
ANSWERS = {"marker": 1.5, "frail": "1", "noise": 0}
NOTE = "'smoking' is unused, since this model no longer asks it. It misled."


def retired_model():
    table = population(600).assign(smoking="Never")
    return clinrisk.train(table, schema=SCHEMA, model="logistic", members=1, notify=ignore)
