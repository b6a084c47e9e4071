"""What the model does: an effect plot for each question."""

from collections.abc import Sequence

from clinrisk.data.layout import Item
from clinrisk.explain.effects import effect_of
from clinrisk.models.predictor import Predictor
from clinrisk.report.blocks import Block, Figures
from clinrisk.report.figures.effects import effect_plot
from clinrisk.report.figures.reasons import NOT_ADVICE
from clinrisk.report.wording import format_of, wording_of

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
