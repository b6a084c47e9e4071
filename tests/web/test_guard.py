import signal
import socket

import pytest

from clinrisk.base.files import APP_FOLDER
from clinrisk.workspace import accounts
from tests.web.visitor import ENDINGS, PROXIED, Browser, end_sign_in, new_sign_in, started

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("header", ["X-Forwarded-For", "Forwarded", "X-Real-IP"])
def test_nothing_can_be_uploaded_from_the_sign_in_page(visit, header):
    tab = visit(headers={header: "127.0.0.2"}).open_tab()
    assert "Sign in" in [element.heading.body for element in tab.show("batch")]
    refused = tab.upload(1_000)
    assert (refused.status_code, "not signed in" in refused.text) == (403, True)


def test_a_clinician_uploads_until_the_sign_in_ends(visit):
    tab = visit(token := new_sign_in(), PROXIED).open_tab()
    assert tab.upload(1_000).status_code == 204
    accounts.sign_out(token)
    assert tab.upload(1_000).status_code == 403


def test_a_download_is_for_the_account_that_made_it(visit):
    clinician = visit(new_sign_in(), PROXIED)
    tab = clinician.open_tab()
    url = tab.press(tab.download_buttons("batch")["Empty template"])
    assert "weight_kg" in clinician.http.get(url).text
    assert visit(headers=PROXIED).status(url) == 403
    assert visit("a made-up token", PROXIED).status(url) == 403
    assert visit(headers={"Host": "risk.example.org"}).status(url) == 403
    assert visit(new_sign_in("admin"), PROXIED).status(url) == 403
    assert visit().status(url) == 403


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_admins_downloads_end_with_the_sign_in_even_on_loopback(visit, ending):
    admin = visit(new_sign_in("admin"))
    tab = admin.open_tab()
    button = tab.download_buttons("models")["Download"]
    assert admin.status(url := tab.press(button)) == 200
    end_sign_in(admin.token, ending)
    assert admin.status(url) in (403, 404)
    assert tab.press(button) == ""


def test_one_user_on_loopback_uploads_without_an_account(visit):
    assert visit().open_tab().upload(1_000).status_code == 204


@pytest.mark.parametrize("path", ["/_stcore/metrics", "/_stcore/metrics%0A"])
def test_the_metrics_need_an_admin_even_on_loopback(visit, path):
    tokens = ("", new_sign_in(), new_sign_in("admin"))
    assert [visit(token).status(path) for token in tokens] == [403, 403, 200]


@pytest.mark.parametrize("path", ["/", "/train", "/_stcore/health", "/_stcore/host-config"])
def test_what_the_sign_in_page_needs_is_open(visit, path):
    assert visit(headers=PROXIED).status(path) == 200


def test_streamlit_run_is_guarded_too_and_under_a_base_path(home):
    command = ("streamlit", "run", str(APP_FOLDER / "app.py"), "--server.port")
    with (
        started(home, *command, base_url_path="risk") as (address, _),
        Browser(f"{address}/risk", headers=PROXIED) as stranger,
        Browser(f"{address}/risk", new_sign_in(), PROXIED) as clinician,
    ):
        assert stranger.open_tab().upload(1_000).status_code == 403
        assert stranger.status("/_stcore/metrics") == 403
        assert clinician.open_tab().upload(1_000).status_code == 204


def test_the_app_opens_on_ipv6_loopback_and_stops_cleanly(home):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("needs IPv6")
    command = ("clinrisk", "serve", "--host", "::1", "--port")
    with started(home, *command, host="::1") as (address, process), Browser(address) as browser:
        assert browser.open_tab().upload(1_000).status_code == 204
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
