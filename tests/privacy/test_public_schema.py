"""A guessed schema stays known as guessed, and differential privacy refuses it."""

import pytest

import clinrisk
from clinrisk import ClinriskError, Schema
from clinrisk.data.encode import Encoder
from clinrisk.privacy.minimize.short_form import short_schema
from clinrisk.workspace.budgets import all_spending
from tests.fixtures import FIXTURES
from tests.planted import AGE, LAYOUT, planted_table, scored_table

TABLE = planted_table(300, 0)
PRIVATE = ("--model", "logistic", "--dp-epsilon", 8, "--out", "m")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("d.csv", index=False)


def test_python_refuses_a_guess_and_names_both_cures():
    with pytest.raises(ClinriskError, match=r"guessed.*schema=\.\.\..*public_schema=True"):
        clinrisk.train(TABLE, "ill", dp_epsilon=1)
    assert all_spending() == []


def test_a_guess_that_is_saved_and_passed_back_needs_a_confirmation_which_the_card_states(run):
    run("inspect", "d.csv", "--target", "ill", "--write-schema", "s.toml")
    status, _, said = run("train", "d.csv", "--schema", "s.toml", "--drop", "ache", *PRIVATE)
    assert status == 2 and "--public-schema" in said
    assert run("train", "d.csv", "--schema", "s.toml", "--public-schema", *PRIVATE)[0] == 0
    model = clinrisk.load("m")
    assert (
        "guessed from patients' rows. The user confirmed" in model.card.privacy[0].facts["Schema"]
    )
    assert model.schema.origin == Schema.load("s.toml").origin == "guessed"


def test_the_card_says_that_a_numeric_outcome_had_its_range_guessed():
    table, options = scored_table(2_000, 0), {"model": "ridge", "notify": print}
    model = clinrisk.train(table, "score", dp_epsilon=8, public_schema=True, **options)
    assert "guessed from these rows" in model.card.privacy[0].facts["Outcome's range"]


def test_input_noise_refuses_guessed_ranges_and_those_of_an_older_model(run):
    clinrisk.train(TABLE, "ill", model="logistic", notify=print).save("guessed")
    older = FIXTURES / "model-v1-logistic.clinrisk"
    for command, cause in (
        (("noise", "guessed", "d.csv", "--epsilon", 5, "--out", "n"), "was guessed from"),
        (("noise", older, "d.csv", "--epsilon", 5, "--out", "n"), "older model"),
        (("study", "epsilon", "d.csv", "--target", "ill"), "was guessed from"),
    ):
        status, _, said = run(*command)
        assert status == 2 and cause in said and "--public-schema" in said


def test_the_cut_points_of_a_short_form_count_as_guessed():
    encoder = Encoder.fitted(LAYOUT, LAYOUT.blank(0), 4)
    assert short_schema(LAYOUT, encoder, {AGE: (55.0,)}).origin == "guessed"
    assert short_schema(LAYOUT, encoder, {AGE: None}).origin == "declared"
