"""Starts Streamlit's server with a few patches. `clinrisk serve` runs this module."""

import sys

from starlette.formparsers import MultiPartParser
from streamlit import net_util
from streamlit.runtime.pages_manager import PagesManager
from streamlit.web import cli


def keep_data_local() -> None:
    # A cross-origin request makes Streamlit look up our IP address at an outside host.
    net_util.get_external_ip = lambda: None  # type: ignore[assignment]
    net_util.get_internal_ip = lambda: None
    # Uploads over 1 MB would otherwise be spooled to a temporary file.
    MultiPartParser.spool_max_size = sys.maxsize


if __name__ == "__main__":
    keep_data_local()
    # Otherwise the first request after a start gets "page not found", except for the main page.
    PagesManager.uses_pages_directory = False
    cli.main(prog_name="streamlit")
