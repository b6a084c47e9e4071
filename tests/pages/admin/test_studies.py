import pytest

import clinrisk
from clinrisk.ui.admin.train.setup import FOLLOW_UP_COMPLETE, KNOWN_AT_START
from clinrisk.workspace import queue
from tests.jobs.running import work_here
from tests.pages.app import click, page_text, signed_in, traces, upload, widget
from tests.planted import visits_table

pytestmark = pytest.mark.usefixtures("no_supervisor")


@pytest.mark.slow
def test_from_a_file_of_visits_to_the_published_winner():
    app = signed_in("pages/admin/studies.py")
    upload(app, "A table", "v.csv", visits_table(200, 0).to_csv(index=False).encode())
    for name, column in {"patient": "id", "visit": "visit", "score": "qol"}.items():
        app.selectbox(key=f"visits-{name}").set_value(column)
    app.number_input(key="visits-up_to").set_value(2)
    app.number_input(key="visits-at").set_value(4)
    assert "200 rows" in page_text(click(app, "Make a row"))
    app.session_state["setup"].confirmations.update(
        {KNOWN_AT_START: True, FOLLOW_UP_COMPLETE: True}
    )
    for _ in range(4):
        click(app, "Next")
    widget(app.multiselect, "Kinds").set_value(["dummy", "ridge"]).run()
    click(app, "Start the study")
    work_here(queue.active_jobs()[0].id)
    assert traces(app.run(), "scatter")
    click(app, "Train the winner: ridge")
    job = work_here(queue.active_jobs()[0].id)
    app.switch_page("pages/admin/train.py").query_params["job"] = str(job.id)
    assert "carrying the last score forward" in page_text(app.run())
    click(app, "Publish as")
    assert clinrisk.load("qol-at-visit-4-local").settings.model == "ridge"
