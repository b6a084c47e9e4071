"""What a model file says about its own making. It holds aggregates only."""

from typing import Annotated, Literal

from pydantic import AfterValidator, PositiveInt

from clinrisk.base.record import Added, Record

SMALLEST_GROUP = 10
# What only the training run measured, and so goes when the model is changed or measured anew.
WITHOUT_BASELINES = {"baseline": None, "additive_baseline": None, "by_site": None, "external": ()}


class Estimate(Record):
    """A statistic with its 95% interval."""

    value: float
    low: float
    high: float


class Evaluation(Record):
    """Results on rows that took no part in fitting, tuning or calibration."""

    n: int
    events: int | None = None
    metrics: dict[str, Estimate]
    notes: tuple[str, ...] = ()


class Comparison(Record):
    """Two models on the same rows. Each difference is ours minus the other's, row by row."""

    ours: Evaluation
    other: Evaluation
    differences: dict[str, Estimate]
    notes: tuple[str, ...] = ()


class Band(Record):
    """Held-out rows with predictions from `start` up to the next band's. The first has none."""

    start: float | None
    n: int
    predicted: float
    observed: float
    spread: float


def _check_starts(bands: tuple[Band, ...]) -> tuple[Band, ...]:
    if any((band.start is None) != (position == 0) for position, band in enumerate(bands)):
        raise ValueError("every band but the first needs a start")
    return bands


Bands = Annotated[tuple[Band, ...], AfterValidator(_check_starts)]


class EarlierHorizon(Record):
    """A forecast's held-out results at a time before its own horizon."""

    added_in = 2

    time: float
    evaluation: Evaluation
    bands: Bands


class RiskGroup(Record):
    """Held-out rows of like risk. The observed curve ends where their follow-up does."""

    added_in = 2

    n: int
    times: tuple[float, ...]
    predicted: tuple[float, ...]
    observed: tuple[Estimate, ...]


class ExistingScore(Record):
    """A model beside a column of the table. The bands are of the same rows."""

    added_in = 2

    comparison: Comparison
    is_points: bool
    our_bands: Bands
    other_bands: Bands


class SiteValidation(Record):
    """Each site or period, as measured by a model that was fitted to all the others."""

    added_in = 2

    column: str
    sites: dict[str, Evaluation]
    pooled: Evaluation


class TableOne(Record):
    """Each line has a characteristic, its level or statistic, and a cell for each group."""

    added_in = 2

    groups: tuple[str, ...]
    lines: tuple[tuple[str, ...], ...]


class ExternalValidation(Record):
    """The saved model's results on a file that played no part in making it."""

    added_in = 2

    population: str
    evaluation: Evaluation
    bands: Bands
    scores: dict[str, ExistingScore]
    subgroups: dict[str, dict[str, Evaluation]]
    table_one: TableOne | None
    warnings: tuple[str, ...]


class PrivacyRecord(Record):
    """A privacy step: what was done and measured, and what it does and doesn't guarantee."""

    kind: Literal["anonymize", "minimize", "noise", "dp", "audit", "federate"]
    title: str
    facts: dict[str, str]
    notes: tuple[str, ...]
    # The main facts as numbers, under their documented JSON keys.
    figures: dict[str, int | float] = {}
    # Rows of a table, each by column heading.
    table: tuple[dict[str, str], ...] = ()


class Recalibration(Record):
    """The rows that a model was last recalibrated to, and what they replaced on its card."""

    rows: Annotated[int, Added(2)] = 0
    checksum: Annotated[str, Added(2)] = ""
    training_mean: Annotated[float, Added(2)] = 0.0
    training_population: Annotated[str, Added(2)] = ""


class Card(Record):
    """`rows` counts the training rows. `outcome_mean` is the population's figure: the mean of
    those rows, or of the recalibration's.
    """

    trained_on: str
    rows: PositiveInt
    outcome_mean: float
    data_checksum: str = ""
    device: str
    versions: dict[str, str]
    rows_left_out: dict[str, int] = {}
    columns_left_out: dict[str, str] = {}
    warnings: tuple[str, ...] = ()
    method: str
    evaluation: Evaluation
    bands: Bands
    baseline: Comparison | None = None
    # Keyed by words that fit "better than ...".
    others: dict[str, Comparison] = {}
    half_blank: Evaluation | None = None
    # The bands of the output before calibration.
    raw_bands: Bands = ()
    subgroups: dict[str, dict[str, Evaluation]] = {}
    # Rows without an answer, by column. None stands for 1 to 9.
    blanks: dict[str, int | None] = {}
    lineage: tuple[str, ...] = ()
    privacy: tuple[PrivacyRecord, ...] = ()
    file_checksum: str = ""
    confirmations: tuple[str, ...] = ()
    recalibration: Annotated[Recalibration | None, Added(2)] = None
    earlier_horizons: Annotated[tuple[EarlierHorizon, ...], Added(2)] = ()
    risk_groups: Annotated[tuple[RiskGroup, ...], Added(2)] = ()
    additive_baseline: Annotated[Comparison | None, Added(2)] = None
    scores: Annotated[dict[str, ExistingScore], Added(2)] = {}
    by_site: Annotated[SiteValidation | None, Added(2)] = None
    table_one: Annotated[TableOne | None, Added(2)] = None
    external: Annotated[tuple[ExternalValidation, ...], Added(2)] = ()
    # For a linear kind: each cause's unpenalized coefficients, by term.
    coefficients: Annotated[tuple[dict[str, Estimate], ...], Added(2)] = ()

    @property
    def training_mean(self) -> float:
        return self.recalibration.training_mean if self.recalibration else self.outcome_mean
