"""The card's section on who is missed at the threshold."""

import pandas as pd

from clinrisk.assessment.words import given_percent
from clinrisk.evaluation.flagging import RATE_TITLES
from clinrisk.evaluation.gaps import gap_sentence
from clinrisk.evaluation.metrics import score_title
from clinrisk.evaluation.missed import cut_off_note
from clinrisk.evaluation.table_one import WITHHELD
from clinrisk.report.blocks import About, Block, Finding, Folded, Heading
from clinrisk.spec.card import Estimate, Measurement, Rates, RuleResults
from clinrisk.spec.schema import Schema

HOW_TO_READ = (
    "Sensitivity is the share of the cases that are flagged, and specificity the share of the "
    "others that are not. Each has its 95% interval. A risk threshold flags few people in a group "
    "at low risk, such as the young, so no gap is named for an age band. A figure is withheld if "
    "it would give away a count from 1 to 9, such as 3 missed cases; 'clinrisk evaluate' shows it "
    "to the holder of the file."
)


def missed_blocks(measurement: Measurement, schema: Schema) -> list[Block]:
    if not (results := measurement.at_threshold):
        return []
    blocks: list[Block] = [Finding(gap_sentence(gap, results, schema)) for gap in results.gaps]
    blocks.append(f"The model flags a risk of {given_percent(results.model.cut_off)} or more.")
    for column, score in results.scores.items():
        title = score_title(schema, column)
        blocks.append(f"Beside {title}, on the rows that have that score. {cut_off_note(score)}")
        blocks += _tables({"Model": score.ours, "Score": score.other})
    alone = _tables({"Model": results.model})
    if not results.scores:
        blocks += alone
    elif any(score.ours != results.model for score in results.scores.values()):
        blocks.append(Folded("The model alone, on all rows", alone))
    return [Heading("Who is missed", "14, 23a"), About(measurement.sample, [*blocks, HOW_TO_READ])]


def _percent(rate: Estimate | None) -> str:
    return f"{rate.value:.0%} ({100 * rate.low:.0f} to {100 * rate.high:.0f})" if rate else WITHHELD


def _tables(rules: dict[str, RuleResults]) -> list[Block]:
    """One table for all rows, and one for each column of subgroups."""

    def table(corner: str, groups: dict[str, list[Rates]]) -> pd.DataFrame:
        headings = [
            f"{title}, {rule.lower()}" if len(rules) > 1 else title
            for title in RATE_TITLES.values()
            for rule in rules
        ]
        lines = [
            (name, *(_percent(rates.get(rate)) for rate in RATE_TITLES for rates in by_rule))
            for name, by_rule in groups.items()
        ]
        return pd.DataFrame(lines, columns=[corner, *headings])

    tables: list[Block] = [table("Overall", {"All": [rule.overall for rule in rules.values()]})]
    for column, names in rules["Model"].groups.items():
        groups = {name: [rule.groups[column][name] for rule in rules.values()] for name in names}
        tables += [table(column, groups)] if groups else []
    return tables
