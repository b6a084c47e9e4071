"""The files that the server offers under `/media/`: downloads, and pictures such as the logo."""

from streamlit import runtime
from streamlit.runtime.media_file_storage import MediaFileKind
from streamlit.runtime.memory_media_file_storage import _calculate_file_id

from clinrisk.streamlit_internals.protocol import DOWNLOADS


def download_id(content: bytes, mime: str, file_name: str) -> str:
    """The id under which Streamlit will offer this download."""
    return _calculate_file_id(content, mime, file_name)


def download_at(path: str) -> str | None:
    """The id of the download at this path. A picture, or a file that is gone, has none."""
    file = runtime.get_instance().media_file_mgr.read_file(path.removeprefix(DOWNLOADS))
    if file is None or file.kind != MediaFileKind.DOWNLOADABLE:
        return None
    return _calculate_file_id(file.content, file.mimetype, file.filename)


def remove_unused_downloads() -> None:
    """A download goes at the second call that finds it unused, so a browser can still fetch it."""
    runtime.get_instance().media_file_mgr.remove_orphaned_files()
