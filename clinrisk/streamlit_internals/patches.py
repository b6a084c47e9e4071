"""Changes what Streamlit's server does where it has no option."""

import sys

from starlette.formparsers import MultiPartParser
from streamlit import net_util
from streamlit.runtime.pages_manager import PagesManager
from streamlit.runtime.runtime_util import get_max_widget_state_size_bytes
from streamlit.web import cli
from streamlit.web.server.starlette import starlette_server
from uvicorn.config import HTTP_PROTOCOLS


def patch_streamlit() -> None:
    # A cross-origin request makes Streamlit look up our IP address at an outside host.
    net_util.get_external_ip = lambda: None  # type: ignore[assignment]
    net_util.get_internal_ip = lambda: None
    # Uploads over 1 MB would otherwise be spooled to a temporary file.
    MultiPartParser.spool_max_size = sys.maxsize
    # Otherwise the first request after a start gets "page not found", except for the main page.
    PagesManager.uses_pages_directory = False
    # httptools drops the body of a request that offers HTTP/2, as Java's client does by default.
    # h11 reads it, and also limits the size of the headers.
    HTTP_PROTOCOLS["auto"] = HTTP_PROTOCOLS["h11"]
    # Otherwise 200 MB of a browser's message are read before it is refused as too large.
    starlette_server.get_max_message_size_bytes = get_max_widget_state_size_bytes


def run_patched_command() -> None:
    """The `streamlit` command, with this process's arguments."""
    # Streamlit prints its addresses and sets up its WebSockets before it imports `app.py`.
    patch_streamlit()
    cli.main(prog_name="streamlit")
