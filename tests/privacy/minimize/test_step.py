import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import clinrisk
from clinrisk import ClinriskError, Schema
from clinrisk.base.errors import ignore
from clinrisk.base.progress import silent
from clinrisk.data.answers import read_answers
from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Layout
from clinrisk.privacy.minimize.search import side_agreements
from clinrisk.privacy.minimize.short_form import short_schema, to_short_form
from clinrisk.privacy.minimize.step import minimize
from tests.planted import (
    AGE,
    BLEED,
    LAYOUT,
    SCHEMA,
    SCORE_SCHEMA,
    SMOKER,
    WEIGHT,
    answers_of,
    events_of,
    gappy_table,
    planted_table,
    scored_table,
)

ENCODER = Encoder.fitted(Layout(SCHEMA), answers_of(gappy_table(500, 0)), bins=8)


def shown_range(label):
    numbers = [float(text) for text in re.findall(r"\d+\.?\d*", label)]
    if label.startswith("Under"):
        return -np.inf, numbers[0]
    if label.endswith("or over"):
        return numbers[0], np.inf
    return numbers[0], numbers[-1] + ("to under" not in label)


cut_lists = st.lists(st.integers(200, 1100), min_size=1, max_size=5, unique=True).map(sorted)


@given(cut_lists, cut_lists, st.sampled_from([(1.0,), (2.0,)]), st.integers(0, 99))
def test_every_row_falls_inside_the_range_that_the_form_shows(ages, weights, smoking, seed):
    questions = [q.changed(integer=True) if q.name == "age" else q for q in SCHEMA.questions]
    form = {
        SMOKER: smoking,
        AGE: tuple(sorted({age // 10 for age in ages})),
        BLEED: None,
        WEIGHT: tuple(w / 10 for w in weights),
    }
    schema = short_schema(Layout(SCHEMA.changed(questions=questions)), ENCODER, form)
    layout, table = Layout(Schema.from_toml(schema.to_toml().encode())), gappy_table(80, seed)
    answers = read_answers(layout, table).values
    np.testing.assert_array_equal(answers, to_short_form(form, answers_of(table)))
    for item, column in zip(layout.items, answers.T, strict=True):
        assert (np.isnan(column) == table[item.column].isna()).all()
        for value, place in zip(
            table[item.column].dropna(), column[~np.isnan(column)], strict=True
        ):
            label = item.categories[int(place)]
            if item.column == "smoker":
                assert value in label.split(" / ")
            elif not item.option:
                assert shown_range(label)[0] <= value < shown_range(label)[1]


def test_a_banded_number_beyond_the_training_data_is_flagged():
    layout = Layout(short_schema(Layout(SCHEMA), ENCODER, {AGE: (50.0,)}))
    oldest = ENCODER.scales[AGE].knots[-1]
    read = read_answers(layout, pd.DataFrame({"age": [oldest, oldest + 5]}))
    assert read.values[:, 0].tolist() == [1, 1] and read.flags()[0] == ""
    assert "beyond nearly all of the training data" in read.flags()[1]


def test_options_that_are_no_longer_asked_do_not_spoil_a_cell():
    group = SCHEMA.question("symptoms").changed(separators=";", none_is_unknown=True)
    layout = Layout(short_schema(Layout(SCHEMA.changed(questions=[group])), ENCODER, {1: None}))
    read = read_answers(layout, pd.DataFrame({"symptoms": ["itch;bleed", "ache", "none"]}))
    np.testing.assert_array_equal(read.values[:, 0], [1, 0, np.nan])
    assert not read.problems


def test_always_no_does_not_agree():
    shares, sizes = side_agreements(np.r_[np.zeros(91), np.ones(9)], np.zeros(100), 0.5)
    assert (shares.tolist(), sizes.tolist()) == ([1, 0], [91, 9])


def test_the_saved_short_form_keeps_what_matters_and_its_agreement(
    run, trained, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    full, new = trained("attentive"), planted_table(8_000, 8)
    full.save("m")
    gappy_table(5_000, 7).to_csv("d.csv", index=False)
    report = json.loads(
        run("minimize", "m", "d.csv", "--agreement", 0.85, "--out", "s", "--json")[1]
    )
    short = clinrisk.load("s")
    assert (report["questions_before"], report["questions_after"]) == (5, len(short.schema.asked))
    assert (
        {"age", "bleed"}
        <= {item.column for item in short.layout.items}
        <= {"age", "bleed", "smoker", "itch"}
    )

    new.to_csv("new.csv", index=False)
    risk = pd.read_csv(io.StringIO(run("predict", "s", "new.csv")[1]))["risk"]
    before = full.predict(new)["risk"]
    sides = pd.crosstab(
        before >= full.card.outcome_mean, risk >= full.card.outcome_mean, normalize="index"
    )
    assert np.diag(sides).min() > 0.85 and report["agreement"] > 0.86
    assert risk.mean() == pytest.approx(before.mean(), abs=0.005)
    assert roc_auc_score(events_of(new), risk) > roc_auc_score(events_of(new), before) - 0.03
    with pytest.raises(ClinriskError, match="already a short form"):
        minimize(short, new, 0.9, notify=ignore, report=silent)


def test_with_room_to_spare_a_number_is_asked_in_bands(trained):
    short = minimize(trained("attentive"), gappy_table(5_000, 7), 0.8, notify=ignore, report=silent)
    assert short.schema.question("age").bands


def test_nothing_can_go_is_a_normal_result():
    schema, table = SCHEMA.changed(questions=SCHEMA.questions[:1]), planted_table(900, 0)
    table["smoker"] = table["smoker"].replace("Former", "Never")
    levels = schema.questions[0].changed(levels=["Never", "Current"])
    model = clinrisk.train(
        table, schema=schema.changed(questions=[levels]), model="logistic", notify=ignore
    )
    short = minimize(model, table, 0.99, notify=ignore, report=silent)
    assert short.schema == model.schema
    assert short.card.privacy[-1].notes[0].startswith("Nothing can go")


def test_a_score_keeps_its_interval():
    model = clinrisk.train(
        scored_table(1_500, 0), schema=SCORE_SCHEMA, model="ridge", notify=ignore
    )
    short = minimize(
        model, scored_table(3_000, 1), 0.9, drop=["weight"], notify=ignore, report=silent
    )
    assert len(short.layout.items) < len(LAYOUT.items) - 3
    assert 0.85 < short.evaluate(scored_table(3_000, 2))["coverage"] < 0.95


@pytest.mark.slow
def test_its_own_training_rows_do_not_flatter_the_short_form():
    table = planted_table(1_500, 0)
    table["ill"] = np.random.default_rng(0).permutation(table["ill"])
    recipe = {"model": "mlp", "epochs": 40, "learning_rate": 0.02, "dropout": 0, "hidden_share": 0}
    model = clinrisk.train(
        table, schema=SCHEMA, members=2, early_stopping=False, notify=ignore, **recipe
    )
    short = minimize(model, table, 0.9, drop=["ache"], notify=ignore, report=silent)
    assert (
        short.card.development.evaluation.metrics["auroc"].low
        < 0.5
        < short.evaluate(table)["intervals"]["auroc"][0]
    )
