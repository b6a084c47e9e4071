import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from streamlit import config
from streamlit.testing.v1 import AppTest

from clinrisk.base.files import APP_FOLDER
from clinrisk.ui import auth
from clinrisk.workspace import accounts, tokens
from tests.pages.app import PASSWORD, click, page_text, signed_in, start, widget
from tests.web.visitor import eventually

ADMIN_PAGES = sorted(f"pages/admin/{path.name}" for path in APP_FOLDER.glob("pages/admin/*.py"))
CLINIC_PAGES = sorted(f"pages/clinic/{path.name}" for path in APP_FOLDER.glob("pages/clinic/*.py"))


def shows_only_sign_in(app):
    return [title.value for title in app.title] == ["Sign in"] and len(app.button) == 1


def test_no_page_can_be_opened_without_the_main_script():
    assert not list(APP_FOLDER.glob("pages/*.py"))


@pytest.mark.parametrize("page", ADMIN_PAGES)
def test_an_admin_page_guards_itself(page):
    assert shows_only_sign_in(AppTest.from_file(str(APP_FOLDER / page), default_timeout=60).run())
    assert shows_only_sign_in(signed_in(page, role="clinician"))


@pytest.mark.parametrize("page", CLINIC_PAGES)
@pytest.mark.parametrize(
    "options", [{"server.address": "0.0.0.0"}, {"server.allowedHosts": ["risk.example.org"]}]
)
def test_beyond_loopback_clinicians_sign_in_too(page, options, monkeypatch):
    monkeypatch.setattr(
        "streamlit.get_option", lambda name: options.get(name, config.get_option(name))
    )
    assert shows_only_sign_in(start().switch_page(page).run())


def test_signing_in_opens_the_page_and_signing_out_closes_it():
    accounts.add_account("ana", PASSWORD, "admin", "test")
    app = start().switch_page("pages/admin/models.py").run()
    for password, expected in (("a wrong guess", "is wrong"), (PASSWORD, "As shipped")):
        widget(app.text_input, "User name").set_value("ana")
        widget(app.text_input, "Password").set_value(password)
        assert expected in page_text(click(app, "Sign in"))
    click(app.switch_page("pages/clinic/account.py").run(), "Sign out")
    assert shows_only_sign_in(app.switch_page("pages/admin/models.py").run())


def test_a_clinician_is_told_why_an_admin_page_stays_shut():
    app = signed_in("pages/admin/train.py", role="clinician")
    assert "signed in as ana, a clinician" in page_text(app)


def test_removing_an_admin_shows_their_tokens_and_revokes_the_ticked_ones():
    accounts.add_account("bo", PASSWORD, "admin", "test")
    for name, author in {"kept": "bo", "private": "bo", "others": "ana"}.items():
        tokens.add_token(name, author)
    app = signed_in("pages/clinic/account.py")
    assert [text.value.split()[0] for text in app.text] == ["ana", "bo", "kept:", "private:"]
    app.checkbox[0].uncheck()
    click(app, "Remove the account")
    assert [account.name for account in accounts.list_accounts()] == ["ana"]
    assert [token.name for token in tokens.list_tokens()] == ["kept", "others"]


def test_a_clinician_sees_no_other_account():
    accounts.add_account("bo", PASSWORD, "admin", "test")
    app = signed_in("pages/clinic/account.py", role="clinician")
    assert not app.text and [button.label for button in app.button] == ["Sign out"]


def test_few_passwords_are_checked_at_once(monkeypatch):
    inside, release = [], threading.Event()
    monkeypatch.setattr(auth, "_set_token", lambda token: None)
    monkeypatch.setattr(accounts, "sign_in", lambda name, _: (inside.append(name), release.wait()))
    with ThreadPoolExecutor(20) as pool:
        attempts = [pool.submit(auth._sign_in, str(number), "guess") for number in range(20)]
        # Each attempt has been started, and has then had the chance to get in.
        assert eventually(lambda: all(attempt.running() for attempt in attempts))
        wait(attempts, timeout=0.2)
        at_once = len(inside)
        release.set()
    assert at_once <= auth.PASSWORDS_CHECKED_AT_ONCE < len(inside)
