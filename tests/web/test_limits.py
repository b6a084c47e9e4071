import resource
from http.client import HTTPConnection

import pytest
from websockets.exceptions import ConnectionClosedError, InvalidStatus

from clinrisk.web.tabs import MOST_SIGNED_OUT_TABS, MOST_TABS
from clinrisk.web.uploads import MOST_FILES_HELD
from clinrisk.workspace import accounts
from tests.web.visitor import MEGABYTE, PASSWORD, eventually, new_sign_in

pytestmark = pytest.mark.slow
# So a visitor may hold 2 MB: two of these files, and not three.
SETTINGS = {"max_upload_size": 1}
LARGE = 0.9 * MEGABYTE


@pytest.fixture(scope="module", autouse=True)
def usual_limit_on_open_files():
    """The server inherits the limit that a service usually starts with."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


@pytest.mark.parametrize("signed_in", [True, False])
def test_the_limit_covers_all_of_a_visitors_tabs_and_nobody_else(visit, signed_in):
    browser = visit(new_sign_in() if signed_in else "")
    first, second, third = (browser.open_tab().upload(LARGE) for _ in range(3))
    assert [each.status_code for each in (first, second, third)] == [204, 204, 413]
    assert "limit of 2 MB" in third.text
    assert visit(new_sign_in()).open_tab().upload(LARGE).status_code == 204
    browser.http.delete(first.url).raise_for_status()
    assert browser.open_tab().upload(LARGE).status_code == 204


def test_signing_in_again_gives_no_new_allowance(visit):
    accounts.add_account("ana", PASSWORD, "clinician", "test")
    tabs = [visit(accounts.sign_in("ana", PASSWORD)).open_tab() for _ in range(3)]
    assert [tab.upload(LARGE).status_code for tab in tabs] == [204, 204, 413]


def test_a_closed_tab_makes_room_at_once(visit):
    browser = visit(new_sign_in())
    old, new = browser.open_tab(), browser.open_tab()
    assert [tab.upload(LARGE).status_code for tab in (old, old, new)] == [204, 204, 413]
    old.socket.close()
    assert eventually(lambda: new.upload(LARGE).status_code == 204)


def test_files_that_are_still_arriving_count(visit):
    browser = visit(new_sign_in())
    tab = browser.open_tab()
    stalled = HTTPConnection(browser.address.removeprefix("http://"))
    browser.callback(stalled.close)
    form = {"Content-Length": str(MEGABYTE), "Content-Type": "multipart/form-data; boundary=b"}
    headers = browser.headers | form | {"Expect": "100-continue"}
    stalled.request("PUT", tab.upload_addresses(1)[0].upload_url, headers=headers)
    assert stalled.sock.recv(100).startswith(b"HTTP/1.1 100")
    assert [tab.upload(LARGE).status_code for _ in range(2)] == [204, 413]
    stalled.close()
    assert eventually(lambda: tab.upload(LARGE).status_code == 204)


def test_an_upload_must_state_its_size(visit):
    tab = visit(new_sign_in()).open_tab()
    assert tab.http.put(tab.upload_addresses(1)[0].upload_url, content=[b"x"]).status_code == 411


def test_small_files_are_limited_in_number(visit):
    tab = visit(new_sign_in()).open_tab()
    statuses = [tab.upload(1).status_code for _ in range(MOST_FILES_HELD + 1)]
    assert statuses == [204] * MOST_FILES_HELD + [413]
    assert len(tab.upload_addresses(10_000)) == MOST_FILES_HELD + 1


def test_a_large_message_from_a_tab_is_refused_unread(visit):
    tab = visit(new_sign_in()).open_tab()
    # Only the header of a binary frame is sent: its type, its length and its mask.
    tab.socket.socket.sendall(b"\x82\xff" + (3 * MEGABYTE).to_bytes(8) + bytes(4))
    with pytest.raises(ConnectionClosedError, match="message too big"):
        tab.socket.recv(30)


def tabs_opened(browser, attempts):
    for count in range(attempts):
        try:
            browser.open_tab()
        except InvalidStatus:
            return count
    return attempts


def test_signed_out_tabs_are_limited_and_cannot_shut_out_a_clinician(visit):
    addresses = MOST_SIGNED_OUT_TABS // MOST_TABS
    browsers = [visit(headers={"X-Forwarded-For": f"127.0.1.{n}"}) for n in range(addresses + 1)]
    opened = [tabs_opened(browser, MOST_TABS + 1) for browser in browsers]
    assert opened == [MOST_TABS] * addresses + [0]
    assert tabs_opened(visit(new_sign_in(), {"X-Forwarded-For": "127.0.1.0"}), 1) == 1
    browsers[0].close()
    assert eventually(lambda: tabs_opened(browsers[-1], 1))
