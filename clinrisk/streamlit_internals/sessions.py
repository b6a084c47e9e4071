"""The session that the server keeps for each tab, and the files that were uploaded in it."""

from typing import cast

from streamlit import runtime
from streamlit.runtime.app_session import AppSession
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.state import SessionState


def _uploads() -> MemoryUploadedFileManager:
    return cast(MemoryUploadedFileManager, runtime.get_instance().uploaded_file_mgr)


def has_upload(session_id: str, file_id: str) -> bool:
    return bool(_uploads().get_files(session_id, [file_id]))


def remove_upload(session_id: str, file_id: str) -> None:
    _uploads().remove_file(session_id, file_id)


def remove_upload_of_this_tab(file_id: str) -> None:
    """For a page's script, which under `AppTest` has a store of uploads but no server."""
    if context := get_script_run_ctx():
        store = cast(MemoryUploadedFileManager, context.uploaded_file_mgr)
        store.remove_file(context.session_id, file_id)


def remove_unused_downloads() -> None:
    """A download goes at the second call that finds it unused, so a browser can still fetch it."""
    runtime.get_instance().media_file_mgr.remove_orphaned_files()


def end_if_disconnected(session_id: str) -> None:
    """End the session of a closed tab now, with its uploads, and don't wait for it to expire."""
    server = runtime.get_instance()
    if not server.is_active_session(session_id):
        server.close_session(session_id)
        _uploads().remove_session_files(session_id)


class Sessions:
    """Remembers the server's sessions, to empty each one once Streamlit has let it expire."""

    def __init__(self) -> None:
        self._live: dict[str, AppSession] = {}

    def __contains__(self, session_id: str) -> bool:
        """Whether the session was live at the last call of `empty_expired`."""
        return session_id in self._live

    def empty_expired(self) -> bool:
        """Returns whether any session had expired."""
        listed = runtime.get_instance()._session_mgr.list_sessions()
        earlier, self._live = self._live, {info.session.id: info.session for info in listed}
        expired = [session for session in earlier.values() if session.id not in self]
        for session in expired:
            # Dropping the session is not enough, since Streamlit still refers to it.
            session.shutdown()
            # Clearing the state would keep the widgets' callbacks, and whatever they refer to.
            session._session_state = SessionState()
            session._fragment_storage.clear()
        return bool(expired)
