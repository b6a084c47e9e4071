"""What the model does: an effect plot for each question, and any unexpected direction."""

from collections.abc import Sequence

import pandas as pd

from clinrisk.assessment.predictor import Predictor
from clinrisk.assessment.sentences import NOT_ADVICE
from clinrisk.assessment.wording import format_of, wording_of
from clinrisk.assessment.words import item_answer
from clinrisk.data.layout import Item
from clinrisk.evaluation.bands import prediction_spread
from clinrisk.explain.directions import expected_directions
from clinrisk.explain.effects import effect_of
from clinrisk.report.blocks import Block, Figures, Finding, Heading
from clinrisk.report.figures.effects import effect_plot

# As a share of the standard deviation of the results between patients.
TOLERANCE = 0.05
NOTE = (
    "Typical is each number at its mean and each choice at its commonest answer. An answer alone, "
    "with the rest unknown, also stands in for those that go with it. A curve is flat beyond its "
    f"ends. {NOT_ADVICE}"
)


def effect_blocks(predictor: Predictor, items: Sequence[Item]) -> list[Block]:
    scale, by_when = format_of(predictor), wording_of(predictor.schema).by_when
    labels, plots = [item.label for item in predictor.layout.asked], {}
    for item in items:
        effect = effect_of(predictor.layout, predictor.encoder, predictor.headline(), item)
        title = item.label if labels.count(item.label) == 1 else f"{item.label} ({item.column})"
        plots[title] = effect_plot(effect, scale, by_when)
    return [Figures(plots), NOTE]


def direction_blocks(predictor: Predictor) -> list[Block]:
    scale = wording_of(predictor.schema).sample_format
    directions = expected_directions(predictor.likely_forms, predictor.expected_outcome)
    if not directions:
        return []
    tolerance = TOLERANCE * prediction_spread(predictor.card.development.bands)
    lines, against = [], []
    for direction in directions:
        item, share = direction.item, (direction.reversals > tolerance).mean()
        first, second = (item_answer(item, value) for value in direction.between)
        size = scale.size(direction.reversals.max() * scale.factor)
        largest = f"{size}, from {first} to {second}" if share else ""
        lines.append((item.label, item.expected.capitalize(), f"{share:.1%}", largest))
        against += [f"{item.label} ({share:.1%} of patients)"] if share else []
    headings = [
        "Question",
        "Expected",
        "Patients against it",
        f"Largest reversal ({scale.change_unit})",
    ]
    finding = f"The model goes against the expected direction of: {'; '.join(against)}."
    return [
        Heading("Expected directions", "22"),
        Finding(finding if against else "The model follows every expected direction."),
        pd.DataFrame(lines, columns=headings),
        f"Each answer was varied on {len(directions[0].reversals)} simulated full forms like the "
        f"training data's. A reversal counts beyond {scale.size(tolerance * scale.factor)} "
        f"{scale.change_unit}.",
    ]
