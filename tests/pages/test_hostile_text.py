"""Names and levels that Markdown, HTML, Plotly, SQL or a spreadsheet would act on."""

import io
import json

import pandas as pd
import pytest

import clinrisk
from clinrisk.base.errors import ignore
from clinrisk.workspace import models, queue
from tests.jobs.running import work_here
from tests.pages.app import click, signed_in, upload, widget
from tests.planted import planted_table

NAME = "![x](http://localhost/x) <a href='y'>z</a>'); DROP TABLE jobs;--"
LEVEL = "=SUM(1) ![x](http://localhost/x) <a href='y'>z</a>"
TABLE = (
    planted_table(600, 0)
    .replace("Current", LEVEL)
    .rename(columns={"smoker": NAME, "age": f"@{NAME}"})
)


def assert_inert(app):
    assert not app.exception
    texts = [
        e.value
        for kind in ("markdown", "caption", "title", "subheader", "info", "warning", "error")
        for e in app.get(kind)
    ]
    texts += [
        e.label
        for kind in ("button", "checkbox", "number_input", "text_input", "button_group")
        for e in app.get(kind)
    ]
    texts += [option for group in app.get("button_group") for option in group.options]
    assert not [text for text in texts if "![x](" in text or "<a href" in text.replace("\\<", "")]
    markup = [e.proto.body for e in app.get("html")]
    markup += [str(json.loads(e.proto.spec)) for e in app.get("plotly_chart")]
    assert not [text for text in markup if "<a href" in text]


@pytest.mark.usefixtures("no_supervisor")
@pytest.mark.slow
def test_they_stay_text_on_every_page_and_in_downloads():
    model = clinrisk.train(TABLE, "ill", members=2, epochs=2, notify=ignore)
    models.add_version("odd", model.to_bundle().to_bytes(), NAME, publish=True)
    app = signed_in("pages/clinic/assess.py")
    app.button(key="pick-odd").click().run()
    next(group for group in app.pills if "DROP" in group.label).set_value(0).run()
    for page, key, views in [
        ("clinic/assess", "tab", ["Ask next", "Why this number", "Attention", "Take it along"]),
        (
            "clinic/attention",
            "view",
            ["Received", "Heatmap", "By outcome", "Stability", "Against importance"],
        ),
        ("clinic/card", "unused", [None]),
        ("admin/models", "unused", [None]),
    ]:
        app.switch_page(f"pages/{page}.py")
        for view in views:
            app.session_state[key] = view
            assert_inert(app.run())

    content = TABLE.to_csv(index=False).encode()
    upload(app.switch_page("pages/admin/train.py").run(), "A table", NAME, content)
    app.session_state["setup"].choose_target("ill")
    for step in range(5):
        app.session_state["setup"].step = step
        assert_inert(app.run())

    widget(app.switch_page("pages/admin/privacy.py").run().selectbox, "Model").set_value(
        "odd, version 1"
    )
    upload(app.run(), "A table", "d.csv", content)
    click(app, "Run this step")
    job = work_here(queue.active_jobs()[0].id)
    assert_inert(app.run())
    released = pd.read_csv(io.BytesIO(queue.job_table(job.id)))
    assert f"'@{NAME}" in released and f"'{LEVEL}" in set(released[NAME])
