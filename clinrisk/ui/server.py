"""Streamlit's server, with a few of its habits changed. `clinrisk serve` runs this module."""

import gc
import sys

from starlette.formparsers import MultiPartParser
from streamlit import net_util
from streamlit.runtime.pages_manager import PagesManager
from streamlit.web import cli


def keep_data_local() -> None:
    # A request from a foreign origin makes Streamlit ask an outside host for our address.
    net_util.get_external_ip = lambda: None  # type: ignore[assignment]
    net_util.get_internal_ip = lambda: None
    # Uploads over 1 MB would otherwise pass through a temporary file.
    MultiPartParser.spool_max_size = sys.maxsize


if __name__ == "__main__":
    keep_data_local()
    # Or the first request after a start, if not for the main page, is told "page not found".
    PagesManager.uses_pages_directory = False
    # Full collections find nothing during the imports, and would delay the first page. They stay
    # this rare for as long as the server runs.
    gc.set_threshold(*gc.get_threshold()[:2], 100)
    cli.main(prog_name="streamlit")
