from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clinrisk
from clinrisk import ClinriskError
from clinrisk.data.layout import Layout
from clinrisk.privacy.anonymize import anonymize
from clinrisk.privacy.quasi import preset
from clinrisk.privacy.retrain import UNPROTECTED
from tests.planted import SCHEMA, gappy_table, planted_table

NAMES = ["smoker", "age", "symptoms", "itch", "bmi", "town"]


@pytest.fixture(scope="module")
def guide(trained):
    ensemble = trained("logistic").ensemble
    return type(ensemble)(**vars(ensemble) | {"layout": Layout(SCHEMA.changed(patient_id="id"))})


@settings(max_examples=25)
@given(
    st.integers(0, 99),
    st.integers(2, 30),
    st.lists(st.sampled_from(NAMES), min_size=1, unique=True),
)
def test_every_group_has_k_patients(guide, seed, k, names):
    rng = np.random.default_rng(seed)
    table = gappy_table(200, seed).assign(
        id=rng.integers(0, 120, 200), town=rng.choice([*"abcde", None], 200)
    )
    released = anonymize(guide, table, names, k).released
    wanted = {"symptoms": ["itch", "bleed", "ache"], "bmi": ["height", "weight"]}
    quasi = list({column for name in names for column in wanted.get(name, [name])})
    patients = defaultdict(set)
    for patient, cells in zip(table["id"], released[quasi].to_numpy(), strict=True):
        patients[tuple(map(str, cells))].add(patient)
    assert min(map(len, patients.values())) >= k
    assert "id" not in released and ("town" in released) == ("town" in names)
    pd.testing.assert_frame_equal(
        released.drop(columns=quasi), table[released.columns].drop(columns=quasi)
    )


def test_rare_options_and_gaps_keep_their_share(guide):
    table = gappy_table(6_000, 0)
    released = anonymize(guide, table, preset(guide.layout, "all"), 10).released
    assert released["ache"].mean() == pytest.approx(table["ache"].mean(), abs=0.05)
    assert released["age"].mean() == pytest.approx(table["age"].mean(), abs=1.5)
    assert released["weight"].isna().mean() == pytest.approx(0.1, abs=0.04)


@pytest.mark.parametrize(
    ("names", "k", "message"),
    [(["age"], 61, "k from 2"), (["ill"], 5, "outcome"), (["aeg"], 5, "mean 'age'")],
)
def test_what_cannot_be_done_is_refused(guide, names, k, message):
    with pytest.raises(ClinriskError, match=message):
        anonymize(guide, planted_table(60, 0), names, k)


def test_a_short_count_fails_the_step(guide, monkeypatch):
    monkeypatch.setattr(
        "clinrisk.privacy.toolkit.group_donors", lambda rows, *_: np.arange(len(rows))
    )
    with pytest.raises(ClinriskError, match="recount"):
        anonymize(guide, planted_table(60, 0), ["age"], 5)


def test_the_recount_is_of_patients_and_not_of_their_rows(guide, monkeypatch):
    monkeypatch.setattr(
        "clinrisk.privacy.toolkit.group_donors", lambda rows, *_: np.arange(len(rows))
    )
    table = planted_table(60, 0).assign(id=np.arange(60) // 5, age=20 + np.arange(60) // 5)
    with pytest.raises(ClinriskError, match="a group of 1,"):
        anonymize(guide, table, ["age"], 5)


def test_presets_find_demographics_by_name():
    layout = clinrisk.load("heart").layout
    assert set(preset(layout, "few")) == {"AgeCategory", "Sex"}
    assert set(preset(layout, "few")) < set(preset(layout, "many")) < set(preset(layout, "all"))


def test_the_command_retrains_and_measures_on_real_rows(run, trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trained("logistic").save("m")
    planted_table(6_000, 3).to_csv("d.csv", index=False)
    flags = ["--qi", "age", "--qi", "weight", "-k", 20, "--out", "a.csv", "--model-out", "n"]
    assert run("anonymize", "m", "d.csv", *flags)[0] == 0
    assert pd.read_csv("a.csv").groupby(["age", "height", "weight"]).size().min() >= 20
    card = clinrisk.load("n").card
    assert abs(card.development.others[UNPROTECTED].differences["auroc"].value) < 0.01
    assert [step.title for step in card.privacy] == ["Anonymization", "Membership audit"]
    assert "k = 20" in card.lineage[-1]
