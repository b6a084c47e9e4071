"""The model picker, which groups the models by condition and says what each is for."""

import streamlit as st

from clinrisk.assessment.wording import wording_of
from clinrisk.ui.text import plain
from clinrisk.ui.widgets import rerun_page
from clinrisk.workspace import catalog

DEMONSTRATIONS, OTHERS = "Demonstrations", "Other models"


def _choose(name: str) -> None:
    st.session_state.update(chosen_model=name, picker=False)
    # A reload must not bring back the model that a link named.
    if "version" not in st.query_params:
        st.query_params.pop("model", None)
    rerun_page()


def draw_picker(entries: dict[str, catalog.Entry]) -> catalog.Entry:
    # The default is kept too, or publishing a model that sorts first would replace the open form.
    wanted = st.session_state.setdefault("chosen_model", next(iter(entries)))
    chosen = entries.get(wanted) or next(iter(entries.values()))
    titles = [entry.title for entry in entries.values()]

    def label(entry: catalog.Entry) -> str:
        is_ambiguous = titles.count(entry.title) > 1
        return plain(f"{entry.title} ({entry.name})" if is_ambiguous else entry.title)

    groups: dict[str, list[catalog.Entry]] = {}
    for entry in entries.values():
        group = DEMONSTRATIONS if entry.is_demonstration else entry.bundle.schema.condition
        groups.setdefault(group or OTHERS, []).append(entry)
    state, heading = st.session_state, f"Model: {label(chosen)}"
    if state.get("picker_heading") != heading:
        # A new title, published from elsewhere, makes this another widget, which would start shut.
        state.update(picker_heading=heading, picker=state.get("picker", False))
    with (
        st.popover(heading, key="picker", on_change=rerun_page),
        st.container(width=480, gap=None, key="models"),
    ):
        for group, members in groups.items():
            st.markdown(f"**{plain(group)}**")
            for entry in members:
                schema = entry.bundle.schema
                st.button(
                    f"**{label(entry)}**{' ✓' if entry == chosen else ''}  \n"
                    + plain(schema.summary or wording_of(schema).meaning()),
                    key=f"pick-{entry.name}",
                    type="tertiary",
                    width="stretch",
                    on_click=_choose,
                    args=(entry.name,),
                )
    if wanted not in entries:
        st.warning(plain(f"The model '{wanted}' has been retired, so another is shown."))
    return chosen
