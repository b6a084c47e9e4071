"""How a model did beside a published score, in one line for the clinician."""

from clinrisk.evaluation.metrics import clear_differences
from clinrisk.spec.card import Card
from clinrisk.spec.schema import Schema


def score_lines(card: Card, schema: Schema) -> list[str]:
    """A validation file's comparison is preferred to the training run's."""
    scores, lines = dict(card.scores), []
    for external in card.external:
        scores |= external.scores
    for column, published in schema.published_scores.items():
        if column not in scores or "auroc" not in scores[column].comparison.differences:
            continue
        found = scores[column].comparison
        better, worse = clear_differences(found)
        finding = (
            "better than"
            if "AUROC" in better
            else "worse than"
            if "AUROC" in worse
            else "about as well as"
        )
        ours, other = (own.metrics["auroc"].value for own in (found.ours, found.other))
        lines.append(
            f"In {found.ours.n:,} people it had not seen, it ranked them {finding} "
            f"{published.title} "
            f"(AUROC {ours:.2f} against {other:.2f}). {published.caveat}".strip()
        )
    return lines
