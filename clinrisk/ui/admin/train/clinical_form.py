"""The part of the Questions step that says who a model is for, and what to do about its result."""

from functools import partial
from typing import Any

import streamlit as st

from clinrisk.assessment.words import criterion_words
from clinrisk.outcomes import outcome_type_of
from clinrisk.spec.clinical import Action, Criterion
from clinrisk.spec.schema import Checkboxes, Choice, Number, Schema
from clinrisk.ui.admin.train.setup import Setup
from clinrisk.ui.text import plain
from clinrisk.ui.widgets import bound, callback_state

ACTION_FIELDS = {
    "above": ("At or above it", "e.g. Offer an HbA1c."),
    "below": ("Below it", "e.g. No test on this score. Symptoms still need one."),
    "reason": ("Why this threshold", "e.g. It finds as many cases as the usual test."),
}


def draw_clinical(setup: Setup, schema: Schema) -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        _draw_eligibility(setup, schema)
    with right:
        _draw_action(setup, schema)


def _draw_eligibility(setup: Setup, schema: Schema) -> None:
    st.subheader("Who it is for", anchor=False)
    st.caption(
        "Training leaves the others out, and a clinician gets the reason in place of a number."
    )
    for number, rule in enumerate(schema.eligibility):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.write(plain(f"{criterion_words(schema, rule)}. “{rule.reason}”"))
            others = [other for other in schema.eligibility if other != rule]
            remove = partial(setup.set_about, "eligibility", others)
            st.button("Remove", f"remove-{number}-{hash(rule)}", on_click=remove)
    names = [question.name for question in schema.questions]
    if not (name := st.selectbox("Add a rule on", names, None, key="train-rule-question")):
        return
    question, keys = schema.question(name), dict[str, str]()

    def key(field: str) -> str:
        return keys.setdefault(field, f"train-rule-{field}-{name}-{len(schema.eligibility)}")

    def add() -> None:
        fields = {field: callback_state()[widget] for field, widget in keys.items()}
        with setup.changing() as choices:
            rule = Criterion.parse(fields | {"question": name}, "the rule")
            choices.about["eligibility"] = list(dict.fromkeys([*schema.eligibility, rule]))

    with st.form(f"train-rule-{name}", border=False):
        if isinstance(question, Number):
            with st.container(horizontal=True):
                for field, label in (("min", "Lowest included"), ("max", "Highest included")):
                    st.number_input(label, value=None, step=1.0, format="%g", key=key(field))
        else:
            st.multiselect("Not for those who answer", _answers(question), key=key("excludes"))
        example = "e.g. It is for adults aged 20 or more."
        st.text_input("The reason to show", placeholder=example, key=key("reason"))
        st.form_submit_button("Add the rule", on_click=add)


def _answers(question: Choice | Checkboxes) -> list[str]:
    if isinstance(question, Choice):
        return [level.label for level in question.levels]
    return [option.name for option in question.options]


def _typed_action(setup: Setup, schema: Schema) -> dict[str, Any]:
    """The fields as typed so far. They reach the schema only once they are complete."""
    action = schema.outcome.action
    given = dict(action, threshold=round(100 * action.threshold, 10)) if action else {}
    return given | setup.choices.action


def unfinished_action(setup: Setup, schema: Schema) -> str | None:
    typed = _typed_action(setup, schema)
    if typed.get("threshold") is not None and _takes_action(schema) and not schema.outcome.action:
        return "Give the action threshold its words and its reason, or clear it."
    return None


def _takes_action(schema: Schema) -> bool:
    return outcome_type_of(schema.outcome).has_classes and not schema.outcome.case_control


def _draw_action(setup: Setup, schema: Schema) -> None:
    st.subheader("The action threshold", anchor=False)
    if not _takes_action(schema):
        st.caption("A threshold is a risk, and this model gives none.")
        return
    typed = _typed_action(setup, schema)

    def changed(field: str, value: Any) -> None:
        with setup.changing() as choices:
            choices.action = fields = _typed_action(setup, setup.schema()) | {field: value}
            choices.outcome["action"] = None
            is_worded = all(fields.get(name) for name in ACTION_FIELDS)
            if is_worded and fields.get("threshold") is not None:
                fields = fields | {"threshold": fields["threshold"] / 100}
                choices.outcome["action"] = Action.parse(fields, "the action")

    def field(name: str, default: object) -> dict[str, Any]:
        return bound(f"train-action-{name}", typed.get(name, default), partial(changed, name))

    st.caption(
        "Choose it from the harms of a miss and a false alarm, and not from held-out results."
    )
    st.number_input(
        "Risk (%)", 0.01, 99.99, None, 1.0, "%g", placeholder="None", **field("threshold", None)
    )
    for name, (label, example) in ACTION_FIELDS.items():
        st.text_input(label, placeholder=example, **field(name, ""))
