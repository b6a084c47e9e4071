"""What was done to protect patients, for a data-protection officer."""

from collections.abc import Iterable

import pandas as pd

from clinrisk.assessment.predictor import Predictor
from clinrisk.report.blocks import Block, Heading, facts
from clinrisk.spec.card import PrivacyRecord
from clinrisk.spec.kinds import KEEPS_ROWS

NO_STEP = (
    "No privacy step was applied. The file holds fitted weights and aggregates, with groups under "
    "10 withheld. That is no formal guarantee."
)


def step_blocks(steps: Iterable[PrivacyRecord]) -> list[Block]:
    blocks: list[Block] = []
    for step in steps:
        blocks += [Heading(step.title), facts(step.facts)]
        blocks += [pd.DataFrame(list(step.table))] if step.table else []
        blocks.append(list(step.notes))
    return blocks


def privacy(predictor: Predictor) -> list[Block]:
    steps = predictor.card.privacy
    state = [KEEPS_ROWS] if predictor.settings.keeps_rows else [] if steps else [NO_STEP]
    return [*([Heading("Privacy"), *state] if state else []), *step_blocks(steps)]
