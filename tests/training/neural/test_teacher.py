import numpy as np
import pytest
from scipy.special import expit

from clinrisk.data.cohort import Rows
from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Layout
from clinrisk.outcomes.binary import Binary
from clinrisk.outcomes.score import Score
from clinrisk.spec.schema import Number
from clinrisk.training.neural.additive import fit_additive
from clinrisk.training.neural.teacher import fit_teacher
from tests.planted import SCHEMA

LAYOUT = Layout(SCHEMA.changed(questions=[Number(name=f"x{index}") for index in range(8)]))


def numbers(rows, seed):
    return np.random.default_rng(seed).normal(size=(rows, 8)).astype(np.float32)


def teacher_of(answers, outcome, *, binary=True, patients=None):
    rows = Rows(
        answers,
        outcome,
        np.arange(len(outcome)) if patients is None else patients,
        Binary() if binary else Score(),
    )
    additive = fit_additive(Encoder.fitted(LAYOUT, answers, 24), rows)
    return fit_teacher(additive, rows, 0)


def events(log_odds):
    return (np.random.default_rng(9).random(len(log_odds)) < expit(log_odds)).astype(float)


@pytest.mark.parametrize("binary", [True, False])
def test_it_finds_two_answers_that_matter_only_together(binary):
    def truth(x):
        return 0.5 * x[:, 0] + np.where((x[:, 2] > 0) ^ (x[:, 5] > 0), 0.7, -0.7)

    answers, fresh = numbers(8_000, 0), numbers(2_000, 1)
    scores = truth(answers) + numbers(8_000, 2)[:, 0]
    teacher = teacher_of(answers, events(truth(answers)) if binary else scores, binary=binary)
    assert teacher.pairs.T.tolist() == [[2, 5]]
    assert np.abs(teacher.additive.predict(fresh) - truth(fresh)).mean() > 0.6
    assert np.abs(teacher.predict(fresh) - truth(fresh)).mean() < 0.2


def test_it_invents_next_to_nothing_where_effects_only_add_up():
    answers, fresh = numbers(8_000, 0), numbers(2_000, 1)
    teacher = teacher_of(answers, events(answers[:, 0] - 1))
    assert not teacher.pairs.size
    assert np.abs(teacher.predict(fresh) - (fresh[:, 0] - 1)).mean() < 0.1


def test_a_patients_repeated_rows_do_not_tempt_it_to_memorize():
    patients = np.arange(300).repeat(8)
    answers, outcome = numbers(300, 0)[patients], events(np.zeros(300))[patients]
    grouped, apart = (teacher_of(answers, outcome, patients=own) for own in (patients, None))
    assert grouped.predict(answers).std() < 0.5 < 2 < apart.predict(answers).std()


def test_an_item_that_nobody_answered_is_no_obstacle():
    answers = numbers(500, 0)
    answers[:, 3] = np.nan
    taught = teacher_of(answers, events(2 * answers[:, 0])).predict(answers)
    assert np.corrcoef(taught, answers[:, 0])[0, 1] > 0.9
