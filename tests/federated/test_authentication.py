"""A site and its coordinator each accept only the other party to their own invitation."""

import shutil
import warnings

import pytest

from clinrisk.base.errors import ClinriskError, ignore
from clinrisk.federated.invitations import Invitation, open_run
from clinrisk.workspace.budgets import all_spending
from tests.browser.server import free_port
from tests.planted import SCHEMA, planted_table

# Flower's own imports use deprecated parts of Click.
with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
    from clinrisk.federated.flower import hub, member

HOST = "127.0.0.1"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A coordinator's messages, and the invitations to its run and to an earlier one."""
    monkeypatch.setenv("no_grpc_proxy", HOST)
    port = free_port()
    runs = {n: open_run(tmp_path / n, SCHEMA, ["a", "b"], HOST, port) for n in ("now", "earlier")}
    messages = []
    with hub._serving(hub._Authenticator(runs["now"], messages.append), HOST, 60):
        yield (
            messages,
            lambda run, site: Invitation.load(tmp_path / f"{run}/invitations/{site}.json"),
        )


@pytest.mark.parametrize(
    ("name", "secret_of"),
    [("a", ("now", "b")), ("a", ("earlier", "a")), ("c", ("now", "a"))],
    ids=["another site's secret", "another run's secret", "an uninvited name"],
)
def test_a_caller_needs_the_secret_of_the_site_that_it_names(served, name, secret_of):
    messages, invitation = served
    mistaken = invitation("now", "a").changed(site=name, secret=invitation(*secret_of).secret)
    with pytest.raises(ClinriskError, match="turned this site away"):
        member.take_part(mistaken, None, 10, ignore)
    assert messages == ["Turned away a caller with no valid invitation."]


@pytest.fixture
def join(run, tmp_path, monkeypatch):
    """Joins the run in a folder, up to the point at which the site would connect."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(member, "take_part", lambda *arguments: None)
    planted_table(100, 0).to_csv("a.csv", index=False)

    def join(folder, *flags, saved_as="a.json", schema=SCHEMA):
        open_run(tmp_path / folder, schema, ["a", "b"], HOST, 8600)
        shutil.copy(f"{folder}/invitations/a.json", saved_as)
        return run("join", saved_as, "a.csv", *flags)

    return join


def test_a_private_site_enters_each_run_once_in_its_workspace(join):
    for _ in range(2):
        assert "earlier run" not in join("first", "--dp-epsilon", 1)[2]
    status, _, said = join("second", "--dp-epsilon", 5, saved_as="next.json")
    assert status == 2 and "--spend-again" in said
    said = join("second", "--dp-epsilon", 2, "--spend-again", saved_as="next.json")[2]
    assert "only epsilon 3 " in said
    assert [spending.epsilon for spending in all_spending()] == [1, 2]


def test_a_private_site_must_confirm_a_schema_that_was_guessed(join):
    guessed = SCHEMA.changed(origin="guessed")
    status, _, said = join("first", "--dp-epsilon", 1, schema=guessed)
    assert status == 2 and "--public-schema" in said
    assert join("first", "--dp-epsilon", 1, "--public-schema", schema=guessed)[0] == 0


def test_a_private_site_does_not_answer_a_new_run_from_an_old_ledger(join):
    assert [join("first", "--dp-epsilon", 1)[0] for _ in range(2)] == [0, 0]
    assert "Give the same --dp-epsilon" in join("first")[2]
    assert "belongs to another run" in join("second", "--dp-epsilon", 1)[2]


def test_a_site_shows_nothing_to_a_coordinator_with_another_certificate(served):
    messages, invitation = served
    mistaken = invitation("now", "a").changed(certificate=invitation("earlier", "a").certificate)
    with pytest.raises(ClinriskError, match="without word from the coordinator"):
        member.take_part(mistaken, None, 1, ignore)
    assert not messages
