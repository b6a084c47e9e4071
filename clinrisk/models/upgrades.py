"""The numbered steps that bring an earlier model file's description up to date, as it is loaded.

Each step edits the parsed `model.json` in place. No other code knows of the earlier formats.
Earlier schemas and federated runs need no steps, because their later keys all have defaults.
"""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from clinrisk.spec.card import SMALLEST_GROUP

Json = dict[str, Any]
RECALIBRATION_LINE = re.compile(
    r"recalibrated to ([\d,]+) rows of .*\. It was fitted to [\d,]+ rows of (.*)\.$", re.DOTALL
)
LINEAR_BASELINES = {
    "binary": "logistic regression",
    "numeric": "ridge regression",
    "time-to-event": "Cox regression",
}
# How the warnings of versions 1 and 2 quoted a table: the words before the quotation, the words
# after it, and what now stands between them. The quotation itself may hold anything.
QUOTATIONS = (
    (r"holds units(?= \()", ", not answers", ""),
    (r"below the table, from line \d+", "$", "."),
    (r"Line \d+ holds only ", ", and was read as a patient", "one cell"),
    ("If the first column is not ", ", give the line", "named rightly"),
    ("Read the largest sheet", r"\. To read another", ""),
    (r"cells? treated as unknown(?= \(row )", "$", " (unreadable or implausible)."),
    (r"cells? read at the limit(?= \(row )", "$", "."),
    (r"apart from the rest: [\d,]+ rows?", "$", "."),
    (r"' is (?=-?\d)", r" in [\d,]+ rows?, (?:apart from|far beyond)", "an extreme number"),
    (r"be a missing code(?=\. If so)|was taken as a time", "$", "."),
    (r"' reaches ", " is longer than a life", "a time that"),
    ("these count as censored: ", r"\. A value that rules", "all but the events"),
    ("No row has the competing event", r"\. If it is coded", ""),
    (r"left out: '[^']*+' is (?=')", "$", "a skipped value."),
    (r"^'[^']*+' is (?=')", "$", "a skipped value"),
)
_SMALL_COUNT = re.compile(r"(?<![\d,.])[1-9] (row|cell)s?\b(?= left out| treated| read at|[.,])")
# The results that a card of version 2 held beside its provenance, under the same names as now.
RESULT_KEYS = (
    *("method", "evaluation", "bands", "raw_bands", "half_blank", "others", "scores"),
    *("subgroups", "by_site", "earlier_horizons", "risk_groups"),
)


def _recover_recalibration(card: Json) -> None:
    """Version 1 recorded a recalibration only in the lineage, which version 2 then passed on."""
    for line in card.get("lineage", ()):
        if match := RECALIBRATION_LINE.search(line):
            first = {"training_population": match[2].removesuffix("another population")}
            rows = int(match[1].replace(",", ""))
            card["recalibration"] = card.get("recalibration", first) | {"rows": rows}
        elif ", retrained" in line:
            card.pop("recalibration", None)


def _to_version_3(description: Json) -> None:
    """Version 2 had one set of results on the card itself, and didn't name their rows."""
    card, schema = description["card"], description["schema"]
    schema["origin"] = "unknown"
    if "recalibration" not in card:
        _recover_recalibration(card)
    development = {key: card.pop(key) for key in RESULT_KEYS if key in card}
    development["sample"] = _development_sample(development, card, schema)
    baselines = {
        LINEAR_BASELINES[schema["outcome"]["kind"]]: card.pop("baseline", None),
        "the additive model": card.pop("additive_baseline", None),
    }
    development["baselines"] = {name: each for name, each in baselines.items() if each}
    card["measurements"] = [development]
    for validation in card.pop("external", ()):
        is_doubted = re.search("can't be known|flatter", " ".join(validation["warnings"]))
        population = validation.pop("population")
        sample = {"source": "validation", "population": population, "is_unseen": not is_doubted}
        method = "The model was applied to this file as it is, with no refitting."
        card["measurements"].append(validation | {"sample": sample, "method": method})
    for measurement in card["measurements"]:
        _move_caveats(measurement, schema)
    _remove_quotations(card)


def _without_quotation(warning: str) -> str:
    for before, after, instead in QUOTATIONS:
        # The atomic group tries only the first match of `before`, so a long warning stays quick.
        pattern = rf"\A(?>(.*?(?:{before}))).*({after})"
        warning = re.sub(pattern, rf"\g<1>{instead}\2", warning, flags=re.DOTALL)
    return _SMALL_COUNT.sub(lambda n: f"{'under' if n.start() else 'Under'} 10 {n[1]}s", warning)


def _remove_quotations(card: Json) -> None:
    """Versions 1 and 2 stored warnings as they were shown, with their cells and small counts."""
    for holder in (card, *card["measurements"]):
        holder["warnings"] = list(map(_without_quotation, holder.get("warnings", ())))
    left_out = Counter[str]()
    for reason, count in card.get("rows_left_out", {}).items():
        left_out[_without_quotation(reason)] += count
    card["rows_left_out"] = {why: n if n >= SMALLEST_GROUP else None for why, n in left_out.items()}


def _development_sample(results: Json, card: Json, schema: Json) -> Json:
    population, others = schema["outcome"]["population"], results.get("others", ())
    if "the model before recalibration" in others:
        return {"source": "recalibration", "population": population, "is_unseen": False}
    if "If the full model was trained on these patients" in results["method"]:
        return {"source": "minimization", "is_unseen": False}
    if recalibration := card.get("recalibration"):
        population = recalibration.get("training_population", "")
    is_unseen = "That flatters a little" not in results["method"]
    return {"source": "training", "population": population, "is_unseen": is_unseen}


def _move_caveats(measurement: Json, schema: Json) -> None:
    """Version 2 copied the schema's caveat into every comparison, whatever its rows."""
    # Only the shipped models stored validations with scores, on their own survey's test sample.
    is_same_source = measurement["sample"]["source"] in ("training", "validation")
    for column, score in measurement.get("scores", {}).items():
        published = schema.get("published_scores", {}).get(column, {})
        caveat = published.get("caveat", "")
        comparison = score["comparison"]
        comparison["notes"] = [note for note in comparison["notes"] if note != caveat]
        if is_same_source:
            score["caveat"] = caveat
        elif published.get("ranking_only"):
            score["caveat"] = (
                "Only the ranking was compared: that score may predict another outcome."
            )


# By the version that each step leads to. Version 2 only added keys.
STEPS: dict[int, Callable[[Json], None]] = {3: _to_version_3}


def upgrade(description: Json, version: int) -> None:
    for target, step in STEPS.items():
        if version < target:
            step(description)
