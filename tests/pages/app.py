"""Helpers for driving the app without a browser."""

import base64
import json
import re
from html import unescape

import numpy as np
from streamlit.testing.v1 import AppTest

from clinrisk.base.files import APP_FOLDER
from clinrisk.workspace import accounts

PASSWORD = "correct horse"
DIAL = re.compile(r'<div class="gauge" data-value="([^"]+)"')


def start(model="heart"):
    app = AppTest.from_file(str(APP_FOLDER / "app.py"), default_timeout=60)
    if model:
        app.session_state["chosen_model"] = model
    assert not app.run().exception
    return app


def shown(text):
    """A label as the reader sees it."""
    return text.replace("\\", "").replace("\u2060", "")


def widget(widgets, label):
    return next(each for each in widgets if shown(each.label).startswith(label))


def page_text(app):
    kinds = (app.title, app.subheader, app.markdown, app.caption, app.info, app.warning, app.error)
    texts = [element.value for kind in (*kinds, app.success) for element in kind]
    texts = [text for text in texts if not DIAL.match(text)]
    bodies = [each.proto.body for each in app.get("html")]
    tables = [body for body in bodies if "<table>" in body]
    keys = [unescape(re.sub("</?strong>", "**", body)) for body in bodies if 'gauge-key">' in body]
    return shown("\n".join(texts + tables + keys))


def traces(app, kind):
    figures = [json.loads(chart.proto.spec) for chart in app.get("plotly_chart")]
    return [trace for figure in figures for trace in figure["data"] if trace["type"] == kind]


def gauge(app):
    assert not app.exception
    dials = [found for each in app.markdown if (found := DIAL.match(each.value))]
    return float(dials[0][1]) if dials else None


def signed_in(page, role="admin"):
    accounts.add_account("ana", PASSWORD, role, "test")
    app = start()
    app.session_state["token"] = accounts.sign_in("ana", PASSWORD)
    return app.switch_page(page).run()


def click(app, label):
    widget(app.button, label).click().run()
    assert not app.exception
    return app


def upload(app, label, name, content):
    widget(app.file_uploader, label).set_value((name, content, "text/plain")).run()
    assert not app.exception


def values(array):
    """An array as Plotly sends it to the browser."""
    numbers = np.frombuffer(base64.b64decode(array["bdata"]), array["dtype"])
    return numbers.reshape([int(size) for size in array.get("shape", "-1").split(",")])


def open_tab(app, name):
    app.session_state["tab"] = name
    return app.run()
