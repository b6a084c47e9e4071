"""Creates, lists and revokes the HTTP API's tokens."""

import streamlit as st

from clinrisk.ui.text import plain
from clinrisk.ui.widgets import problems_in_place, when
from clinrisk.workspace import tokens

# The admin, the name and the token that was just created. Kept until the token is copied.
NEW = "new-token"


def _draw_new(admin: str) -> bool:
    owner, name, token = st.session_state.get(NEW, ("", "", ""))
    if owner != admin or not tokens.token_name(token):
        return False
    st.write(plain(f"Copy the token of {name} now. It can't be shown again."))
    st.code(token, language=None, wrap_lines=True, width=600)
    st.button("I have copied it", on_click=st.session_state.pop, args=(NEW, None))
    return True


def _draw_form(admin: str) -> None:
    with st.form("add-api-token", border=False, width=600):
        name = st.text_input(
            "The system that will use it", placeholder="cardiology-records"
        ).strip()
        if st.form_submit_button("Create a token", type="primary"):
            with problems_in_place():
                st.session_state[NEW] = admin, name, tokens.add_token(name, admin)
                st.rerun()


def draw_tokens(admin: str) -> None:
    st.caption(
        "Wherever clinicians must sign in, a system needs a token to use the HTTP API at /api/v1. "
        "A token gives every published model's results, and nothing else."
    )
    if not _draw_new(admin):
        _draw_form(admin)
    for row in tokens.list_tokens():
        with st.container(horizontal=True, vertical_alignment="center", border=True, width=600):
            st.text(f"{row['name']}, created by {row['author']}, {when(row['created'])}")
            with st.popover("Revoke", key=f"revoking-{row['name']}"), problems_in_place():
                if st.button("Revoke it", key=f"revoke-{row['name']}", type="primary"):
                    tokens.revoke_token(row["name"], admin)
                    st.rerun()
                st.caption("The system that uses it is refused from its next request.")
