import os
from pathlib import Path

import pytest

from clinrisk.workspace import accounts
from tests.web.visitor import MEGABYTE, PASSWORD, eventually

pytestmark = pytest.mark.slow
SETTINGS = {"disconnected_session_ttl": 1, "max_upload_size": 100}
# In megabytes. The system's allocator gives a block this large straight back.
LARGE = 80


def score(tab, uploaded):
    """Give an upload to the Batch page, which keeps it in the session's state."""
    (uploader,) = filter(None, (each.file_uploader.id for each in tab.show("batch")))
    files = [{"file_id": uploaded.url.path.rsplit("/")[-1], "name": "d.csv"}]
    value = {"uploaded_file_info": files}
    return tab.show("batch", {"id": uploader, "file_uploader_state_value": value})


def test_an_idle_server_gives_back_the_memory_of_a_closed_tab(visit, server):
    statm = Path(f"/proc/{server[1].pid}/statm")
    if not statm.exists():
        pytest.skip("needs /proc")

    def megabytes():
        return int(statm.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / MEGABYTE

    tab = visit().open_tab()
    tab.show("batch")
    before = megabytes()
    score(tab, tab.upload(LARGE * MEGABYTE))
    assert megabytes() > before + 0.9 * LARGE
    tab.socket.close()
    assert eventually(lambda: megabytes() < before + 0.6 * LARGE)


def test_a_closed_tabs_download_goes_and_an_open_tabs_file_stays(visit):
    browser = visit()
    closed, kept = browser.open_tab(), browser.open_tab()
    url = closed.press(closed.download_buttons("batch")["Empty template"])
    uploaded = kept.upload(10)
    assert browser.status(url) == 200
    closed.socket.close()
    assert eventually(lambda: browser.status(url) == 404)
    assert any("d.csv" in each.alert.body for each in score(kept, uploaded))


def test_signing_out_frees_the_uploads_of_a_tab_that_stays_open(visit):
    accounts.add_account("ana", PASSWORD, "clinician", "test")
    earlier, later = (visit(accounts.sign_in("ana", PASSWORD)) for _ in range(2))
    tabs = [browser.open_tab() for browser in (earlier, earlier, later)]
    assert [tab.upload(LARGE * MEGABYTE).status_code for tab in tabs] == [204, 204, 413]
    accounts.sign_out(earlier.token)
    assert eventually(lambda: tabs[2].upload(LARGE * MEGABYTE).status_code == 204)
