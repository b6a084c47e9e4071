import numpy as np
import pandas as pd
import pytest

import clinrisk
from clinrisk import ClinriskError
from clinrisk.data.checks.inspection import inspect_table
from clinrisk.data.infer.schema import SchemaHints, resolve_schema
from clinrisk.outcomes.sample_size import rows_for_binary
from clinrisk.training import trainer
from tests.cures import cures
from tests.planted import SCHEMA, planted_table

TABLE = planted_table(2_000, seed=0)
ILL = (TABLE["ill"] == "Yes").to_numpy()
RNG = np.random.default_rng(1)


def warnings_for(table, **hints):
    schema = resolve_schema(table, None, SchemaHints(target="ill", **hints))
    return inspect_table(table, schema).warnings


@pytest.mark.parametrize("seed", range(5))
def test_honest_risk_factors_raise_nothing(seed):
    assert warnings_for(planted_table(2_000, seed)) == []


@pytest.mark.parametrize(
    ("column", "evidence"),
    [
        (ILL * RNG.integers(1, 4, 2_000), "nearly gives the outcome"),
        (np.where(ILL, RNG.normal(size=2_000), np.nan), "left blank"),
        (np.where(ILL | (RNG.random(2_000) < 0.3), "Yes", "No"), "nearly gives the outcome"),
    ],
)
def test_leakage_is_named(column, evidence):
    (warning,) = warnings_for(TABLE.assign(n_episodes=column))
    assert "leakage: 'n_episodes'" in warning
    assert evidence in warning


@pytest.mark.parametrize(
    ("code", "values"),
    [
        (0, RNG.integers(110, 400, 2_000)),
        (99, RNG.integers(0, 31, 2_000)),
        (99, RNG.integers(18, 91, 2_000)),
        (999, RNG.integers(40, 150, 2_000)),
        (9, RNG.integers(1, 3, 2_000)),
    ],
)
def test_a_missing_code_is_suspected_until_declared(code, values):
    table = TABLE.assign(chol=np.where(np.arange(2_000) % 5, values, code))
    (warning,) = warnings_for(table)
    assert cures(warning) == {"missing": [str(code)]}
    assert warnings_for(table, missing={"chol": [str(code)]}) == []


def test_a_true_zero_is_not_suspected():
    assert (
        warnings_for(TABLE.assign(cigarettes=RNG.integers(0, 40, 2_000) * (np.arange(2_000) % 2)))
        == []
    )


def test_rileys_worked_example():
    # The example in the manual of his pmsampsize package.
    assert rows_for_binary(24, 0.174, r_squared=0.288) == 662


def test_too_few_events_and_copied_rows_are_reported():
    assert "Riley" in warnings_for(TABLE[:200])[0]
    assert "repeat another row" in warnings_for(pd.concat([TABLE, TABLE[:500]]))[0]


def test_a_patient_is_never_trained_and_tested_on_together(monkeypatch):
    table = pd.concat([TABLE[:300].assign(patient_id=range(300))] * 2, ignore_index=True)
    rows_per_patient = []
    train_ensemble = trainer.train_ensemble

    def watched(layout, rows, *others, **named):
        rows_per_patient.extend(np.unique(rows.patients, return_counts=True)[1])
        return train_ensemble(layout, rows, *others, **named)

    monkeypatch.setattr(trainer, "train_ensemble", watched)
    card = clinrisk.train(table, "ill", model="logistic", notify=print).card
    assert set(rows_per_patient) == {2}
    assert "Repeated patients: 300" in card.warnings[0]


def test_the_card_counts_all_that_was_left_out_and_quotes_no_cell():
    table = TABLE.astype({"age": object}).assign(
        visit=np.resize(["first", "later"], 2_000), note="x"
    )
    table.loc[[0, 1, 2], "ill"] = None
    table.loc[4, "age"] = "secret"
    schema = SCHEMA.changed(filters=[{"column": "visit", "keep": ["first"]}])
    card = clinrisk.train(table, schema=schema, model="logistic", notify=print).card
    assert card.rows_left_out == {"'visit' is not 'first'": 1_000, "the outcome is blank": None}
    assert card.columns_left_out == {
        "visit": "used to filter the rows",
        "note": "not in the schema",
    }
    assert "age: under 10 cells treated as unknown" in " ".join(card.warnings)
    assert "secret" not in card.model_dump_json()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE.assign(ill="No"), "only one value"),
        (TABLE.assign(ill=np.resize(["mild", "bad", "none"], 2_000)), "needs two outcomes"),
        (TABLE.assign(ill=np.resize([1, 2], 2_000)), "Say which value of 'ill' is the event"),
        (TABLE[:12].assign(ill=["Yes", "No"] * 6), "12 patients.*at least 50"),
        (TABLE.assign(ill=np.arange(2_000) < 3), "3 patients with the event.*at least 10"),
    ],
)
def test_an_untrainable_table_is_refused_plainly(table, message):
    with pytest.raises(ClinriskError, match=message):
        clinrisk.train(table, "ill")


def test_a_question_without_any_answer_is_refused():
    with pytest.raises(ClinriskError, match="No row has a usable answer for 'age'"):
        clinrisk.train(TABLE.drop(columns="age"), schema=SCHEMA)
