"""Lists the accounts, and removes an account with the API tokens that it made."""

import streamlit as st

from clinrisk.ui.widgets import problems_in_place
from clinrisk.workspace import accounts, tokens


def _draw_removal(name: str, admin: str) -> None:
    if made := tokens.tokens_made_by(name):
        st.caption("This account made these API tokens. Each keeps working unless it is revoked.")
    revoked = []
    for token in made:
        st.text(str(token))
        if st.checkbox("Revoke this token", value=True, key=f"revoke-with-account-{token.name}"):
            revoked.append(token)
    if st.button("Remove the account", key=f"remove-account-{name}", type="primary"):
        accounts.remove_account(name, admin)
        for token in revoked:
            tokens.revoke_token(token.name, admin)
        st.rerun()


def draw_accounts(admin: str) -> None:
    st.subheader("Accounts", anchor=False)
    st.caption("Accounts are added, and passwords are set, with the command `clinrisk user`.")
    for account in accounts.list_accounts():
        with st.container(horizontal=True, vertical_alignment="center", border=True, width=600):
            st.text(f"{account.name} ({account.role})", width="stretch")
            if account.name != admin:
                with st.popover("Remove", key=f"removing-{account.name}"), problems_in_place():
                    _draw_removal(account.name, admin)
