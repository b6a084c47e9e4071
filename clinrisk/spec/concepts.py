"""The table of concepts: common clinical facts, and what the reader knows about each of them.

A question names its fact with the `concept` key. Without the key, its wording is searched.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

# Nobody has reached this age, in years.
OLDEST_AGE = 125.0


@dataclass(frozen=True)
class Conversion:
    """A value in the unit `source` is `value * slope + intercept` in the unit `target`."""

    source: str
    target: str
    slope: float
    intercept: float = 0.0


@dataclass(frozen=True)
class Concept:
    name: str
    # Patterns over `words_of` a wording. The wording names the fact if only `named_by` is found.
    named_by: str
    unless: str = ""
    # Between two units that convert for this fact alone, such as moles and mass.
    conversion: Conversion | None = None
    # For each of the fact's answers, the `cells.key` of each way to write that answer.
    spellings: tuple[frozenset[str], ...] = ()

    def is_named_in(self, wording: str) -> bool:
        """Whether a name, a label or `units.subject_of` a question names this fact.

        >>> AGE.is_named_in("ageAtEntry"), AGE.is_named_in("gestational_age")
        (True, False)
        """
        return self in concepts_in(wording)


def _by_molar_mass(grams_per_mole: float) -> Conversion:
    return Conversion("mmol/L", "mg/dL", grams_per_mole / 10)


_CHOLESTEROL = _by_molar_mass(386.7)
_HDL, _LDL = r"\bhdlc?\b", r"\bldlc?\b"

AGE = Concept(
    "age",
    r"\b(age|how old|(or|and) (older|younger)|(older|younger) than)\b",
    # These are not a person's age in years.
    unless=r"\b(days?|d|weeks|wks?|months?|mo|m|hours|gestational|gest|x|squared)\b",
)
SEX = Concept(
    "sex",
    r"\b(sex|gender)\b",
    spellings=(
        frozenset({"m", "male", "man", "men", "boy"}),
        frozenset({"f", "female", "woman", "women", "girl"}),
    ),
)
HEIGHT = Concept("height", r"height|^ht\b", unless=r"\b(ratio|fundal|waist)\b")
CREATININE = Concept(
    "creatinine", r"creatinin|\bcreat\b", conversion=Conversion("µmol/L", "mg/dL", 1 / 88.4)
)

CONCEPTS = {
    concept.name: concept
    for concept in (
        AGE,
        SEX,
        HEIGHT,
        Concept(
            "glucose",
            r"glucose|\b(gluc?|fpg|fbg)\b|blood sugar",
            conversion=_by_molar_mass(180.16),
        ),
        Concept(
            "hba1c",
            r"a 1 c\b|glyc\w+ ha?emoglobin",
            # The master equation from the IFCC's unit to the NGSP's.
            conversion=Conversion("mmol/mol", "%", 0.09148, 2.152),
        ),
        Concept(
            "total_cholesterol",
            r"cholesterol|\b(t?chol|totchol)\b",
            unless=f"{_HDL}|{_LDL}",
            conversion=_CHOLESTEROL,
        ),
        Concept("hdl_cholesterol", _HDL, conversion=_CHOLESTEROL),
        Concept("ldl_cholesterol", _LDL, conversion=_CHOLESTEROL),
        Concept("triglycerides", r"triglycerid|\btrigs?\b", conversion=_by_molar_mass(885.7)),
        CREATININE,
        Concept("weight", r"\b(weight|wt)\b", unless=r"\b(birth|loss|gain|change)\b"),
        Concept("pulse", r"\b(pulse|heart rate)\b", unless="pressure"),
        Concept("egfr", r"\be? ?gfr\b|glomerular filtration"),
        Concept("uacr", r"\bu? ?acr\b|albumin (to )?creatinine"),
    )
}
# A patient's peers are the people who share these facts.
PEER_CONCEPTS = (AGE.name, SEX.name)


def words_of(text: str) -> list[str]:
    """The words and numbers of a label, or of a name in snake case or camel case.

    >>> words_of("fastingGlucose"), words_of("HbA1c (%)")
    (['fasting', 'glucose'], ['hba', '1', 'c', '%'])
    """
    camel_case = r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=[a-z]{3})(?=[A-Z])|(?<=In)(?=[A-Z])"
    return re.findall(r"°?[^\W\d_]+|\d+|%", re.sub(camel_case, " ", text).casefold())


@lru_cache(maxsize=1024)
def concepts_in(wording: str) -> tuple[Concept, ...]:
    """The facts that a wording names.

    >>> [concept.name for concept in concepts_in("HDL cholesterol")]
    ['hdl_cholesterol']
    """
    words = " ".join(words_of(wording))
    return tuple(
        concept
        for concept in CONCEPTS.values()
        if re.search(concept.named_by, words)
        and not (concept.unless and re.search(concept.unless, words))
    )


def conversion_of(wording: str) -> Conversion | None:
    """None if the wording names no fact with a conversion, or two facts that convert unalike."""
    conversions = {concept.conversion for concept in concepts_in(wording)} - {None}
    return conversions.pop() if len(conversions) == 1 else None
