import numpy as np

from clinrisk.ui.clinic.draft import Draft
from tests.planted import ACHE, ITCH, LAYOUT

GROUP = LAYOUT.by_question["symptoms"]
nan = np.nan


def assert_reads(draft, expected):
    np.testing.assert_equal(draft.read().values[0, ITCH : ACHE + 1], expected)


def test_a_checkbox_group_tells_unknown_from_no():
    draft = Draft(LAYOUT)
    assert_reads(draft, [nan, nan, nan])
    draft.tick(GROUP, GROUP[0], True)
    assert_reads(draft, [1, 0, 0])
    draft.mark_unsure(GROUP, [ACHE])
    assert_reads(draft, [1, 0, nan])
    draft.tick_none(GROUP, True)
    assert_reads(draft, [0, 0, nan])
    draft.tick(GROUP, GROUP[2], True)
    assert_reads(draft, [0, 0, 1])
    draft.tick(GROUP, GROUP[2], False)
    assert_reads(draft, [nan, nan, nan])


def test_being_unsure_about_one_option_answers_no_other():
    draft = Draft(LAYOUT)
    draft.mark_unsure(GROUP, [ITCH])
    assert_reads(draft, [nan, nan, nan])


def test_one_option_answered_alone_is_not_none_of_these():
    draft = Draft(LAYOUT)
    draft.put(GROUP[0], 0)
    assert not draft.is_none(GROUP)
    draft.mark_unsure(GROUP, [ACHE])
    assert_reads(draft, [0, nan, nan])
    draft.mark_unsure(GROUP, [])
    draft.put(GROUP[1], 1)
    draft.tick(GROUP, GROUP[1], False)
    assert_reads(draft, [0, nan, nan])
    draft.tick_none(GROUP, True)
    assert_reads(draft, [0, 0, 0])
