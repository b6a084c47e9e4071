import json
import re
from html import unescape

import pandas as pd
import pytest
from jinja2 import UndefinedError

import clinrisk
from clinrisk.report.card.page import card_document
from clinrisk.report.figures.gauge import icon_array
from clinrisk.report.rendering import render
from tests.planted import SCHEMA, planted_table

HOSTILE = "</script><img src=x onerror='alert(1)'> & {{ 6 * 7 }}"


def test_hostile_text_in_a_card_stays_text():
    questions = [question.changed(label=HOSTILE) for question in SCHEMA.questions]
    schema = SCHEMA.changed(title=HOSTILE, summary=HOSTILE, questions=questions)
    model = clinrisk.train(planted_table(900, 0), schema=schema, model="logistic")
    page = card_document(model, HOSTILE).html()
    assert "<img src=x" not in page
    assert f"<h1>Model card: {HOSTILE}</h1>" in unescape(page)


def test_hostile_text_in_a_table_or_a_step_stays_text():
    table = render("table.html", table=pd.DataFrame({HOSTILE: [HOSTILE]}))
    steps = render("steps.html", names=[HOSTILE, HOSTILE], current=1)
    for html in (table, steps):
        assert "<img" not in html
        assert unescape(html).count(HOSTILE) == 2


def test_only_the_current_step_is_marked():
    steps = render("steps.html", names=["Data", "Outcome", "Train"], current=1)
    assert re.findall(r'aria-current="step">(\w+)', steps) == ["Outcome"]


def test_a_cookie_cannot_end_its_script():
    script = render("cookie.html", path="/", headers=HOSTILE)
    assert script.count("<") == 2
    assert json.loads(re.search(r"headers: (.*), keepalive", script)[1]) == HOSTILE


@pytest.mark.parametrize(("risk", "affected"), [(0.004, 0), (0.01, 1), (0.237, 24), (0.999, 99)])
def test_the_icon_array_fills_in_the_affected_of_100_people(risk, affected):
    html = icon_array(risk)
    assert (html.count("</i>"), html.count('class="affected"')) == (100, affected)


def test_a_missing_variable_is_an_error_and_not_a_blank():
    with pytest.raises(UndefinedError):
        render("icon_array.html", affected=3)
