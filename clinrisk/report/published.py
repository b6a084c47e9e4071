"""How a model did beside a published score, in one line for the clinician."""

from clinrisk.evaluation.metrics import clear_differences
from clinrisk.spec.card import Card
from clinrisk.spec.schema import Schema


def score_lines(card: Card, schema: Schema) -> list[str]:
    """A line for each published score, from the latest measurement that compared with it."""
    lines = {}
    for measurement in card.measurements:
        for column, score in measurement.scores.items():
            comparison = score.comparison
            if column not in schema.published_scores or "auroc" not in comparison.differences:
                continue
            better, worse = clear_differences(comparison)
            finding = "better than" if "AUROC" in better else "about as well as"
            finding = "worse than" if "AUROC" in worse else finding
            ours, theirs = comparison.ours.metrics["auroc"], comparison.other.metrics["auroc"]
            lines[column] = (
                f"In {measurement.sample.people(comparison.ours.n)}, it ranked them {finding} "
                f"{schema.published_scores[column].title} "
                f"(AUROC {ours.value:.2f} against {theirs.value:.2f}). {score.caveat}"
            ).strip()
    return list(lines.values())
