import pytest

from clinrisk.models.bundle import Bundle
from clinrisk.workspace import catalog, database, erasure, models, pins
from clinrisk.workspace.catalog import Entry
from tests.fixtures import restore_workspace, stored_model

KINDS = ("logistic", "tree", "mlp", "nonnegative")


def fingerprint_of(kind):
    return Bundle.from_bytes(stored_model(kind), kind).fingerprint


def publish(*steps, name="heart", kinds=KINDS):
    """Each step is a version to publish, or None to retire the model."""
    for number, kind in enumerate(kinds):
        models.add_version(name, stored_model(kind), f"admin{number}", publish=False)
    for version in steps:
        if version is None:
            models.retire(name, "ana")
        else:
            models.publish_version(name, version, "ana")


def refusal(*pin):
    with pytest.raises(catalog.NotServedError) as error:
        pins.pinned(*pin)
    return str(error.value)


@pytest.mark.parametrize(
    ("steps", "withdrawn"),
    [
        ((1, 2, 3), []),
        ((1, 2, 1), [2]),
        ((1, 2, 3, 1), [2, 3]),
        ((1, 3, 1), [3]),
        ((1, 2, 0), [1, 2]),
        ((1, 2, 1, 3), [2]),
        ((1, 2, 3, 1, 3), [2]),
        ((1, 2, 1, 3, 2), [3]),
        ((1, 2, None, 1), [2]),
        ((1, 2, None, 3), []),
    ],
)
def test_a_rollback_withdraws_the_later_versions_until_each_is_published_again(steps, withdrawn):
    publish(*steps)
    publish(4, 1, name="heart-short")
    assert models.withdrawn_versions("heart") == withdrawn
    for version in {0, *steps} - {None}:
        if version in withdrawn:
            said = refusal("heart", version)
            assert "withdrawn" in said and f"pin version {steps[-1]} " in said
            assert refusal("heart", None, fingerprint_of(KINDS[version - 1])) == said
        else:
            outdated = pins.identity_of(pins.pinned("heart", version)).outdated
            assert ("is not the current version" in outdated) == (version != steps[-1])


def test_an_earlier_version_after_a_retirement_is_logged_as_a_rollback():
    publish(2, None, 1)
    assert database.read_log(1)[0]["action"] == "rolled back to heart, version 1"


@pytest.mark.parametrize(
    "fixture", ["workspace-v1", "workspace-v2", "workspace-v3", "workspace-v4"]
)
def test_a_rollback_under_an_earlier_release_counts(fixture):
    restore_workspace(fixture)
    # The first release wrote these entries, and so has every release since.
    with database.transaction(write=True) as db:
        db.execute("INSERT INTO versions VALUES ('planted', 9, 0, 'ana', NULL, x'00')")
        db.execute("UPDATE published SET version = 1 WHERE name = 'planted'")
        database.record(db, "ana", "published planted, version 9")
        database.record(db, "ana", "rolled back to planted, version 1")
    assert "Version 9 of planted was withdrawn" in refusal("planted", 9)


def test_an_identity_says_why_its_version_is_not_current():
    def said(version):
        return pins.identity_of(Entry("heart", version)).outdated

    publish(1, 3, 2)
    assert [said(version) for version in range(4)] == [
        "Version 0 (as shipped) is not the current version of heart; version 2 is.",
        "Version 1 is not the current version of heart; version 2 is.",
        "",
        "Version 3 of heart was withdrawn when an admin rolled it back. Version 2 is current.",
    ]
    publish(None)
    assert said(2) == "The model heart has been retired."


def test_a_shared_fingerprint_gets_the_newest_version_that_is_served():
    def version():
        return pins.pinned("heart", None, fingerprint_of("logistic")).version

    publish(1, 2, 3, kinds=("logistic", "logistic", "tree"))
    assert version() == 2
    assert pins.pinned("heart", 1, fingerprint_of("logistic")).version == 1
    models.publish_version("heart", 1, "ana")
    assert version() == 1
    models.publish_version("heart", 3, "ana")
    assert version() == 1
    erasure.delete_version(Entry("heart", 1), "ana")
    assert "Version 2 of heart was withdrawn" in refusal("heart", None, fingerprint_of("logistic"))


def test_a_fingerprint_never_gets_another_model():
    publish(1, 2)
    current, unpublished = fingerprint_of("tree"), fingerprint_of("mlp")
    said = refusal("heart", None, unpublished)
    assert "No published version" in said and f"the fingerprint {current}" in said
    assert "retrained the shipped model" in said
    assert f"fingerprint {fingerprint_of('logistic')}, not" in refusal("heart", 1, current)
    assert f"fingerprint {current}, not" in refusal("heart", 2, unpublished)
    assert "never published" in refusal("heart", 3, unpublished)


def test_a_search_reads_each_file_once_and_passes_a_damaged_one(monkeypatch):
    publish(1, name="mine")
    models.add_version("mine", stored_model("tree")[:500], "ana", publish=True)
    models.add_version("mine", stored_model("mlp"), "ana", publish=True)
    read, content = [], catalog.version_content
    monkeypatch.setattr(catalog, "version_content", lambda *key: read.append(key) or content(*key))
    for _ in range(3):
        assert pins.pinned("mine", None, fingerprint_of("logistic")).version == 1
    assert len(read) == 3
