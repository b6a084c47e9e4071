"""Frees what closed tabs and ended sign-ins held, on a timer.

Streamlit by itself drops a closed tab only when another closes, and its files only at some later
garbage collection.
"""

import asyncio
import gc
from contextlib import suppress
from typing import cast

import streamlit as st
from starlette.concurrency import run_in_threadpool
from streamlit import runtime
from streamlit.runtime.app_session import AppSession
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.state import SessionState

from clinrisk.base.errors import ClinriskError
from clinrisk.web.uploads import UploadLedger
from clinrisk.workspace.accounts import account_for

# A closed tab is kept for `server.disconnectedSessionTTL`, in case only its network dropped.
SWEEPS_PER_TTL = 8
SHORTEST_PAUSE_SECONDS = 0.25


async def release_periodically(ledger: UploadLedger) -> None:
    ttl = st.get_option("server.disconnectedSessionTTL")
    sessions: dict[str, AppSession] = {}
    while True:
        await asyncio.sleep(max(ttl / SWEEPS_PER_TTL, SHORTEST_PAUSE_SECONDS))
        if _release_closed_tabs(sessions, ledger):
            # Tables and sessions are in reference cycles, which an idle server never collects.
            gc.collect()
        # A workspace that is locked now is tried again at the next sweep.
        with suppress(ClinriskError):
            await _release_ended_sign_ins(ledger)


def _release_closed_tabs(sessions: dict[str, AppSession], ledger: UploadLedger) -> bool:
    """Bring `sessions` up to date and empty those that have expired. Returns whether any had."""
    server = runtime.get_instance()
    live = {info.session.id: info.session for info in server._session_mgr.list_sessions()}
    expired = sessions.keys() - live.keys()
    for session_id in expired:
        # Dropping the session is not enough, since Streamlit still refers to it.
        session = sessions.pop(session_id)
        session.shutdown()
        # Clearing the state would keep the widgets' callbacks, and whatever they refer to.
        session._session_state = SessionState()
        session._fragment_storage.clear()
    sessions.update(live)
    # An upload can finish arriving after its tab has expired.
    for file in ledger.files():
        if file.session_id not in live:
            server.uploaded_file_mgr.remove_session_files(file.session_id)
    # A download goes at the second call that finds it unused, so the browser has time to fetch it.
    server.media_file_mgr.remove_orphaned_files()
    return bool(expired)


async def _release_ended_sign_ins(ledger: UploadLedger) -> None:
    files = ledger.files()
    tokens = {file.visitor.token for file in files if file.visitor.account}
    ended = {token for token in tokens if not await run_in_threadpool(account_for, token)}
    store = cast(MemoryUploadedFileManager, runtime.get_instance().uploaded_file_mgr)
    for file in files:
        if file.visitor.token in ended:
            store.remove_file(file.session_id, file.file_id)
