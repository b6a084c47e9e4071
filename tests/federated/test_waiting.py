"""However a site comes to wait for its coordinator, its attempts to connect leave no thread."""

import socket
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import pytest

from clinrisk.base.errors import ClinriskError
from clinrisk.federated.invitations import Invitation, open_run
from tests.planted import SCHEMA

# Flower's own imports use deprecated parts of Click.
with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
    from clinrisk.federated.flower import hub, member

HOST = "127.0.0.1"
SILENCE = "without word from the coordinator"


@pytest.fixture
def port():
    """A socket that holds a port, and refuses connections until it is told to listen."""
    with socket.socket() as held:
        held.bind((HOST, 0))
        yield held


@pytest.fixture
def federated_run(port, tmp_path):
    return open_run(tmp_path, SCHEMA, ["a", "b"], *port.getsockname())


@pytest.fixture
def invitation(federated_run, tmp_path, monkeypatch):
    monkeypatch.setattr(member, "RETRY_SECONDS", 0.02)
    monkeypatch.setenv("no_grpc_proxy", HOST)
    return Invitation.load(tmp_path / "invitations" / "a.json")


@pytest.fixture
def new_threads():
    """A function that lists the threads started since, once they have had time to end."""
    before = set(threading.enumerate())

    def remaining():
        deadline = time.monotonic() + 10
        while (found := set(threading.enumerate()) - before) and time.monotonic() < deadline:
            time.sleep(0.02)
        return found

    return remaining


def join_and_fail(invitation, timeout, message):
    with pytest.raises(ClinriskError, match=message):
        member.take_part(invitation, None, timeout, print)


def test_threads_do_not_pile_up_while_the_coordinator_is_not_up(invitation, new_threads):
    before, counts = threading.active_count(), []
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(join_and_fail, invitation, 1, SILENCE)
        while not waiting.done():
            counts.append(threading.active_count() - before)
            time.sleep(0.02)
        waiting.result()
    # The site makes up to 50 attempts. Those that have just failed may not have ended yet.
    assert max(counts) < 10
    assert not new_threads()


def test_a_link_that_carries_no_reply(port, invitation, new_threads):
    port.listen()
    join_and_fail(invitation, 0.3, SILENCE)
    assert not new_threads()


def test_a_site_that_is_turned_away(port, federated_run, invitation, new_threads):
    port.close()
    with hub._serving(hub._Authenticator(federated_run, print), HOST, 60):
        join_and_fail(invitation.changed(secret="outdated"), 60, "turned this site away")
    assert not new_threads()


def test_a_site_that_reconnects_to_a_restarted_coordinator(
    port, federated_run, invitation, new_threads
):
    port.close()
    messages = SimpleQueue()
    with ThreadPoolExecutor(1) as pool:
        site = pool.submit(member.take_part, invitation, None, 20, print)
        for is_last in (False, False, True):
            authenticator = hub._Authenticator(federated_run, messages.put)
            with hub._serving(authenticator, HOST, 60):
                assert messages.get(timeout=20) == "a has joined."
                if is_last:
                    hub._send_final_call(authenticator.admitted["a"], "finished")
        site.result()
    assert not new_threads()
