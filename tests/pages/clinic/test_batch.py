import io

import pandas as pd
import pytest

import clinrisk
from clinrisk.data.template import empty_template
from tests.pages.app import page_text, start, upload

CSV = b"note;Sex;AgeCategory\nprivate;Male;Age 80 or older\nx;Femal;Age 18 to 24\n"


def test_risks_and_flags_appear_beside_the_columns_and_nothing_is_stored(run, home, tmp_path):
    app = start().switch_page("pages/clinic/batch.py").run()
    upload(app, "A table", "d.csv", CSV)
    shown = app.dataframe[-1].value
    (tmp_path / "d.csv").write_bytes(CSV)
    printed = pd.read_csv(io.StringIO(run("predict", "heart", tmp_path / "d.csv")[1]))
    assert shown["risk"].tolist() == pytest.approx(printed["risk"].tolist())
    assert "the nearest is 'Female'" in shown["flags"][2]
    assert shown["note"][1] == "private"
    assert not any(b"private" in file.read_bytes() for file in home.iterdir())
    upload(app, "A table", "d.csv", b"colour\nred\n")
    assert "shares no column" in page_text(app)


@pytest.mark.parametrize("name", ["heart", "melanoma", "melanoma-demo"])
def test_the_template_has_every_column_that_the_model_reads(name):
    model, said = clinrisk.load(name), []
    model.predict(empty_template(model.layout).reindex([0]), notify=said.append)
    assert not any("no column" in message for message in said)
