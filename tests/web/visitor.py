"""Speaks to the real server as a browser does, without the cost of one."""

import os
import sys
import time
from contextlib import ExitStack, contextmanager
from uuid import uuid4

import httpx
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

from clinrisk.web.visitors import cookie_name
from clinrisk.workspace import accounts
from clinrisk.workspace.database import transaction
from tests.browser.server import free_port, listening

PASSWORD = "correct horse"
MEGABYTE = 2**20
# The server believes this header from loopback, and counts the request as from that address.
PROXIED = {"X-Forwarded-For": "127.0.0.2"}
# What each way of losing an account's rights does to the workspace.
ENDINGS = {
    "signed out": "DELETE FROM sign_ins WHERE token_hash = :hash",
    "expired": "UPDATE sign_ins SET expires = 0 WHERE token_hash = :hash",
    "removed": "DELETE FROM accounts WHERE name = :name",
    "no longer an admin": "UPDATE accounts SET role = 'clinician' WHERE name = :name",
}


@contextmanager
def started(home, *command, host="127.0.0.1", **settings):
    """Yields a server's address and process. The last word of `command` is followed by the port."""
    port = free_port()
    environment = os.environ | {"CLINRISK_HOME": str(home)}
    environment |= {f"STREAMLIT_SERVER_{key.upper()}": str(each) for key, each in settings.items()}
    command = [sys.executable, "-m", *command, str(port)]
    with listening(command, port, home.parent / "server.log", host, env=environment) as process:
        yield f"http://{f'[{host}]' if ':' in host else host}:{port}", process


def new_sign_in(role="clinician"):
    accounts.add_account(name := uuid4().hex, PASSWORD, role, "test")
    return accounts.sign_in(name, PASSWORD)


def end_sign_in(token, ending):
    name = accounts.account_for(token).name
    with transaction(write=True) as db:
        db.execute(ENDINGS[ending], {"name": name, "hash": accounts.token_digest(token)})


def eventually(condition):
    """Whether `condition` comes true. The limit only ends a test that has failed."""
    for _ in range(300):
        if condition():
            return True
        time.sleep(0.1)
    return False


class Browser(ExitStack):
    def __init__(self, address, token="", headers=None):
        super().__init__()
        self.address, self.token = address, token
        # Streamlit wants this cookie's value in a header too.
        xsrf = uuid4().hex
        cookies = f"_streamlit_xsrf={xsrf}; {cookie_name()}={token}"
        self.headers = {"Cookie": cookies, "X-Xsrftoken": xsrf, **(headers or {})}
        self.http = self.enter_context(
            httpx.Client(base_url=address, headers=self.headers, trust_env=False, timeout=60)
        )

    def status(self, path):
        return self.http.get(path).status_code

    def open_tab(self):
        url = f"{self.address.replace('http', 'ws', 1)}/_stcore/stream"
        socket = connect(
            url,
            subprotocols=["streamlit"],
            additional_headers=self.headers,
            proxy=None,
            max_size=None,
            max_queue=None,
            open_timeout=60,
        )
        return Tab(self.http, self.enter_context(socket))


class Tab:
    def __init__(self, http, socket):
        self.http, self.socket, self.session_id = http, socket, ""

    def ask(self, message, last):
        """The server's replies, up to one that has the field `last`."""
        self.socket.send(message.SerializeToString())
        replies = []
        while not replies or not replies[-1].HasField(last):
            replies.append(ForwardMsg.FromString(self.socket.recv(120)))
        return replies

    def show(self, page, *widgets):
        message = BackMsg(rerun_script={"page_name": page, "widget_states": {"widgets": widgets}})
        replies = self.ask(message, "script_finished")
        self.session_id = self.session_id or next(
            filter(None, (reply.new_session.initialize.session_id for reply in replies))
        )
        return [reply.delta.new_element for reply in replies]

    def download_buttons(self, page):
        buttons = [element.download_button for element in self.show(page)]
        return {button.label: button for button in buttons if button.label}

    def press(self, button):
        """The address of a download button's file, which is empty if the server refuses."""
        file = {"file_id": button.deferred_file_id}
        request = {"session_id": self.session_id, "deferred_file": file}
        replies = self.ask(BackMsg(backend_operation_request=request), "backend_operation_response")
        return replies[-1].backend_operation_response.deferred_file.url

    def upload_addresses(self, count):
        message = BackMsg(file_urls_request={"file_names": ["d.csv"] * count})
        return self.ask(message, "file_urls_response")[-1].file_urls_response.file_urls

    def upload(self, size):
        (address,) = self.upload_addresses(1)
        return self.http.put(address.upload_url, files={"file": ("d.csv", b"x" * int(size))})
