"""How a tab talks to the server: Streamlit's routes, and the messages on its WebSocket."""

from google.protobuf.message import DecodeError
from streamlit.proto.BackMsg_pb2 import BackMsg

INTERNAL = "/_stcore/"
HEALTH = "/_stcore/health"
HOST_CONFIG = "/_stcore/host-config"
UPLOADS = "/_stcore/upload_file/"
DOWNLOADS = "/media/"


def upload_ids(path: str) -> tuple[str, str]:
    """The ids of the session and the file, from the path of an upload."""
    session_id, _, file_id = path.removeprefix(UPLOADS).partition("/")
    return session_id, file_id


def with_fewer_uploads(message: bytes, most_files: int) -> bytes:
    """A tab's message, cut short if it asks for upload addresses for more files than this."""
    try:
        request = BackMsg.FromString(message)
    except DecodeError:
        return message
    if len(request.file_urls_request.file_names) <= most_files:
        return message
    del request.file_urls_request.file_names[most_files:]
    return request.SerializeToString()
