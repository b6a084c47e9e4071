"""Navigation and sign-in. Pages are in subfolders, so Streamlit can't open one without this."""

from typing import Literal

import streamlit as st

from clinrisk.ui.auth import current_account, sync_cookie
from clinrisk.ui.frame import set_up_frame
from clinrisk.ui.widgets import problems_in_place

with problems_in_place():
    set_up_frame()
    account = current_account()
    admin: Literal["visible", "hidden"] = "visible" if account and account.is_admin else "hidden"
    pages = [
        st.Page("pages/clinic/assess.py", title="Assess", default=True),
        st.Page("pages/clinic/attention.py", title="Attention"),
        st.Page("pages/clinic/batch.py", title="Batch"),
        st.Page("pages/clinic/card.py", title="Model card"),
        st.Page("pages/admin/train.py", title="Train", visibility=admin),
        st.Page("pages/admin/models.py", title="Models", visibility=admin),
        st.Page("pages/admin/privacy.py", title="Privacy", visibility=admin),
        st.Page("pages/admin/studies.py", title="Studies", visibility=admin),
        st.Page("pages/admin/federation.py", title="Federation", visibility=admin),
        st.Page("pages/clinic/account.py", title="Account" if account else "Sign in"),
    ]
    page = st.navigation(pages, position="top")
    sync_cookie()
    page.run()
