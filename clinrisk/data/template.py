"""What a file must look like for a model to score it."""

import pandas as pd

from clinrisk.data.answers import write_answers
from clinrisk.data.layout import Item, Layout
from clinrisk.data.reading.numbers import plausible_range
from clinrisk.spec.schema import Choice, Number


def empty_template(layout: Layout) -> pd.DataFrame:
    return write_answers(layout, layout.blank(0))


def column_guide(layout: Layout) -> pd.DataFrame:
    rows = [
        (item.column, (item.option or item.question).text, _values(item)) for item in layout.asked
    ]
    return pd.DataFrame(rows, columns=["Column", "Question", "Values"])


def _values(item: Item) -> str:
    question = item.question
    if isinstance(question, Number):
        scaled = f", written in units of {question.scale:g}" if question.scale != 1 else ""
        return plausible_range(question) + scaled
    return " | ".join(item.categories if isinstance(question, Choice) else ["Yes", "No"])
