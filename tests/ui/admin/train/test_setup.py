import numpy as np
import pytest

from clinrisk.assessment.wording import wording_of
from clinrisk.spec.clinical import Action, Criterion, PublishedScore
from clinrisk.tables.codebook import attach
from clinrisk.ui.admin.train.schema_table import apply_edit
from clinrisk.ui.admin.train.setup import FORECAST, FUTURE, KNOWN_AT_START, Setup
from clinrisk.workspace.datasets import Upload
from tests.planted import SCHEMA, planted_table
from tests.simulated_hazards import cohort

TABLE = planted_table(300, 0).assign(sleepless=np.resize(["Yes", "No", "No"], 300), old=0.1)
ACTION = Action(threshold=0.2, above="Refer for depression.", below="Wait.", reason="Depression.")
WORDS = {"wording": "depression", "next_step": "Treat depression.", "action": ACTION}
WORDED = SCHEMA.changed(
    title="Depression",
    summary="Finds depression.",
    compare=["old"],
    published_scores={"old": PublishedScore(title="a depression score")},
    outcome=SCHEMA.outcome.changed(**WORDS, horizon="within a year", population="adults"),
    questions=[question.changed(expected="raises") for question in SCHEMA.questions],
)
SMOKERS = Criterion(question="smoker", excludes=["Current"], reason="Not for smokers.")


def started(table=TABLE):
    setup = Setup()
    setup.use_table(Upload("d", b""), table)
    return setup


def edit(setup, *change):
    with setup.changing() as choices:
        apply_edit(choices, setup.schema(), *change)


@pytest.fixture(params=["typed", "given"])
def worded(request):
    setup = started()
    if request.param == "given":
        setup.adopt(WORDED)
    else:
        setup.choose_target("ill")
        setup.choose_timing(FUTURE)
        setup.set_about("title", "Depression")
        setup.choices.outcome |= WORDS | {"horizon": "within a year", "population": "adults"}
        edit(setup, "age", "Expected", "raises")
    setup.name, setup.confirmations = "depression", {KNOWN_AT_START: True}
    assert not setup.problem and not setup.notes
    return setup


def all_said(setup):
    return f"{setup.model_name()} {setup.schema().to_toml()}".lower()


def test_another_column_has_none_of_the_words_and_the_first_gets_them_back(worded):
    before = all_said(worded)
    worded.choose_target("sleepless")
    assert not any(word in all_said(worded) for word in ("depression", "a year", "raises"))
    assert "ill = Yes" in worded.notes[0] and not worded.confirmations and not worded.timing
    assert worded.schema().outcome.population == "adults"
    worded.set_about("title", "Insomnia")
    worded.choose_target(None)
    worded.choose_target("ill")
    assert all_said(worded) == before and worded.confirmed() == [KNOWN_AT_START]
    worded.choose_target("sleepless")
    assert worded.schema().title == "Insomnia"


def test_another_event_keeps_only_the_period(worded):
    worded.set_hints(positive=["No"])
    assert "depression" not in all_said(worded) and "raises" not in all_said(worded)
    assert "of ill = No within a year" in wording_of(worded.schema()).meaning()
    worded.set_hints(positive=["Yes"])
    assert worded.schema().outcome.action == ACTION


def test_words_typed_before_the_event_is_chosen_are_that_events():
    setup = started(TABLE.assign(ill=np.resize(["A", "B"], 300)))
    setup.choose_target("ill")
    setup.set_about("title", "Mine")
    setup.set_hints(positive=["B"])
    assert setup.schema().title == "Mine" and not setup.notes


def test_the_competing_events_words_go_with_its_values():
    setup = started(cohort(300))
    setup.choose_target("status")
    setup.set_follow_up(time="years", start="", horizon=3)
    setup.set_hints(positive=["relapse"], competing=["death"], negative=["well"])
    setup.choices.outcome["competing_wording"] = "dying"
    setup.set_hints(competing=["well"], negative=["death"])
    assert not setup.schema().outcome.competing_wording and "dying" in setup.notes[0]


def test_a_guess_keeps_the_outcome_step_and_names_what_no_longer_fits():
    setup, obese = started(), Criterion(question="bmi", max=40, reason="Not above 40.")
    setup.adopt(WORDED.changed(eligibility=[SMOKERS, obese], subgroups=["smoker"]))
    edit(setup, "age", "Wording", "How old?")
    before = setup.schema()
    setup.guess_questions()
    after = setup.schema()
    for name in ("outcome", "title", "subgroups", "compare"):
        assert getattr(after, name) == getattr(before, name)
    assert after.origin == "guessed" and after.question("sleepless")
    assert after.question("age").label == "How old?" and after.eligibility == (SMOKERS,)
    assert "Not above 40." in setup.notes[0] and not setup.problem


def test_a_rule_follows_its_level_even_when_two_labels_swap(worded):
    worded.set_about("eligibility", [SMOKERS])
    kept = worded.inspection().cohort.table_rows
    edit(worded, "smoker", "Levels", "Never = Current | Former | Current = Never")
    assert worded.schema().eligibility[0].excludes == ("Never",)
    np.testing.assert_equal(worded.inspection().cohort.table_rows, kept)


def test_the_codebooks_label_names_the_outcome():
    table = TABLE.copy()
    attach(table, {"ill": {"label": "Depressed at baseline?"}}, [], [])
    setup = started(table)
    setup.choose_target("ill")
    assert setup.schema().outcome.text == "“Depressed at baseline?” = Yes"
    setup.choose_target("sleepless")
    assert setup.schema().outcome.text == "sleepless = Yes"


def relapse_forecast():
    setup = started(cohort(300))
    setup.choose_target("status")
    setup.set_follow_up(
        time="years", start="", horizon=5, positive=["relapse"], competing=["death"]
    )
    setup.set_about("title", "Relapse in 5 years")
    setup.choices.outcome |= {"action": ACTION, "competing_wording": "a death"}
    return setup


def test_another_horizon_clears_what_was_written_for_the_first():
    setup = relapse_forecast()
    setup.set_follow_up(time="years", start="", horizon=1)
    assert not setup.schema().title and not setup.schema().outcome.action
    assert "threshold of 20% and the title “Relapse in 5 years”" in setup.notes[0]


def test_a_forecast_returns_after_a_click_on_another_timing():
    setup = relapse_forecast()
    before = setup.schema().outcome
    setup.choose_timing(FUTURE)
    setup.choose_timing(FORECAST)
    assert setup.schema().outcome == before


def test_a_rule_on_a_reworded_level_survives_a_guess():
    question = SCHEMA.question("smoker")
    levels = [{"label": f"{x.label} smoker", "codes": x.file_codes} for x in question.levels]
    questions = [q.changed(levels=levels) if q is question else q for q in SCHEMA.questions]
    rule = SMOKERS.changed(excludes=["Current smoker"])
    setup = started()
    setup.adopt(SCHEMA.changed(questions=questions, eligibility=[rule]))
    setup.guess_questions()
    assert setup.schema().eligibility == (SMOKERS,)
