import io
import json
import re
import tracemalloc
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import clinrisk
from clinrisk import ClinriskError
from clinrisk.models import bundle
from tests.fixtures import FIXTURES
from tests.planted import KINDS, planted_table


def rewritten(content, name, change):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(buffer, "w") as new:
        for entry in old.namelist():
            new.writestr(entry, change(old.read(entry)) if entry == name else old.read(entry))
    return buffer.getvalue()


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_model_gives_the_same_risks(kind, trained, tmp_path):
    table = planted_table(50, seed=1)
    trained(kind).save(tmp_path / "m.clinrisk")
    loaded = clinrisk.load(tmp_path / "m.clinrisk")
    pd.testing.assert_frame_equal(loaded.predict(table), trained(kind).predict(table))
    assert loaded.card == trained(kind).card
    names = zipfile.ZipFile(tmp_path / "m.clinrisk").namelist()
    assert {Path(name).suffix for name in names} == {".json", ".safetensors"}


@pytest.mark.parametrize("kind", [*KINDS, "mlp", "tree", "short", "private"])
def test_format_1_still_gives_its_risks(kind):
    recorded = json.loads((FIXTURES / "model-v1-risks.json").read_text())
    model = clinrisk.load(FIXTURES / f"model-v1-{kind}.clinrisk")
    risks = model.predict(pd.DataFrame(recorded["rows"]))["risk"]
    np.testing.assert_allclose(risks, recorded[kind], atol=1e-5)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: content[: len(content) // 2], "not a complete model archive"),
        (lambda content: b"age,sex\n", "not a clinrisk model"),
        (
            lambda content: rewritten(
                content, "model.json", lambda d: d.replace(b"Never", b"Ever")
            ),
            "checksums",
        ),
        (
            lambda content: rewritten(
                content, "manifest.json", lambda _: b'{"format_version": 99}'
            ),
            "version 99.*Upgrade",
        ),
    ],
)
def test_a_spoiled_file_is_refused(spoil, message, tmp_path):
    path = tmp_path / "m.clinrisk"
    path.write_bytes(spoil((FIXTURES / "model-v1-logistic.clinrisk").read_bytes()))
    with pytest.raises(ClinriskError, match=message):
        clinrisk.load(path)


def test_a_file_that_unpacks_too_large_is_refused(monkeypatch):
    content = (FIXTURES / "model-v1-logistic.clinrisk").read_bytes()
    monkeypatch.setattr(bundle, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(ClinriskError, match="unpacks to over"):
        bundle.Bundle.from_bytes(content, "m")


def packed(method, name="zeros", content=bytes(20_000_000)):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "make",
    [
        lambda: packed(zipfile.ZIP_BZIP2),
        lambda: packed(zipfile.ZIP_LZMA),
        lambda: packed(zipfile.ZIP_DEFLATED, "estimators.skops", packed(zipfile.ZIP_DEFLATED)),
        lambda: packed(
            zipfile.ZIP_DEFLATED,
            "estimators.skops",
            packed(zipfile.ZIP_STORED, "sparse.npz", packed(zipfile.ZIP_DEFLATED)),
        ),
    ],
    ids=["bzip2", "LZMA", "inside skops", "inside an array"],
)
def test_an_entry_that_would_be_unpacked_without_a_limit_is_refused_unread(make):
    content = make()
    tracemalloc.start()
    with pytest.raises(ClinriskError, match="compressed in a way"):
        bundle.Bundle.from_bytes(content, "m")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000


def test_a_failed_save_leaves_the_earlier_file(trained, tmp_path, monkeypatch):
    path = tmp_path / "m.clinrisk"
    path.write_bytes(b"earlier")

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(ClinriskError, match="No space left"):
        trained("logistic").save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]


def test_a_long_description_is_refused_before_it_is_parsed(monkeypatch):
    monkeypatch.setattr(bundle, "MAX_JSON_BYTES", 1000)
    with pytest.raises(ClinriskError, match="description is over"):
        bundle.Bundle.read(FIXTURES / "model-v1-logistic.clinrisk")


@pytest.mark.parametrize("part", ["settings", "encoder"])
def test_huge_declared_sizes_are_refused_before_they_are_built(part, tmp_path):
    model = bundle.Bundle.read(FIXTURES / "model-v1-attentive.clinrisk")
    if part == "settings":
        model = replace(model, settings=model.settings.changed(width=1024, layers=16))
    else:
        scale = next(scale for scale in model.fitted["encoder"]["scales"] if scale["knots"])
        scale["knots"] = list(range(10_000))
    (tmp_path / "m.clinrisk").write_bytes(model.to_bytes())
    with pytest.raises(ClinriskError, match="don't fit its description") as refusal:
        clinrisk.load(tmp_path / "m.clinrisk")
    assert re.search("larger network|scale doesn't fit", str(refusal.value.__cause__))
