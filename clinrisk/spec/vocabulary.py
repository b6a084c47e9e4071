"""What the words in column names and cells usually mean. English only."""

import re

from clinrisk.base import cells
from clinrisk.base.durations import unit_named

_ORDINAL_SCALES = [
    "no < false < n < unchecked < maybe < yes < true < y < checked",
    "none < no < absent < few < a few < some < several < moderate < many < very many",
    "none < no < absent < normal < minimal < slight < mild < moderate < severe < very severe",
    "none < very low < low < normal < medium < intermediate < moderate < high < very high",
    "never < rarely < seldom < occasionally < sometimes < often < usually < very often < always",
    "never < non-smoker < former < ex < ex-smoker < quit < past < current < smoker",
    "never < yearly < monthly < weekly < daily",
    "excellent < very good < good < fair < poor < very poor",
    "not at all < a little < somewhat < moderately < quite a bit < very much < extremely",
    "strongly disagree < disagree < neutral < agree < strongly agree",
    "--- < -- < - < neg < negative < nil < ± < +/- < +- < (+) < tr < trace < + < 1+ < pos"
    " < positive < ++ < 2+ < +++ < 3+ < ++++ < 4+",
    "small < medium < large",
    "underweight < normal < overweight < obese",
    "0 < i < ia < ib < ii < iia < iib < iii < iiia < iiib < iiic < iv < v < vi",
]
_PERSON = "pat|patient|pt|subject|subj|participant|person|record|study|case|rand|respondent"
_PATIENT_ID = re.compile(
    rf"({_PERSON}) ?(id|no|nr|nbr|num|number|code|key)|mrn|seqn|usubjid|pid|patient|subject|subj|id"
)
_ID_WORDS = {"id", "uuid", "guid", "ssn", "mrn"}
_PERSONAL = {"name", "surname", "firstname", "lastname", "address", "email", "phone", "telephone"}
_PERSONAL |= {"postcode", "zip", "zipcode", "initials", "dob", "birthdate", "birthday"}
_PERSONAL_QUALIFIERS = {*_PERSON.split("|"), "s", "first", "last", "full", "given", "family"}
_PERSONAL_QUALIFIERS |= {"middle", "maiden", "home", "street", "mobile", "contact", "your", "e"}
_PERSONAL_QUALIFIERS |= {"code", "number", "no", "of", "date", "birth", "mother", "father", "ip"}
_NUMBERING = {"no", "nr", "nbr", "num", "number", "key"}
_DATED = {"birth", "admission", "discharge"}
_SPAN = "(time|days?|weeks?|months?|years?|yrs?|length|duration)"
_STUDY = "(follow ?up|fu|surv|survival|os|pfs|dfs|rfs|efs|event|censor(ing)?|obs|observation)"
_FOLLOW_UP = re.compile(
    rf"\b({_STUDY} ?{_SPAN}|{_SPAN} ((of|in) )?{_STUDY}|tte)\b|^(follow ?up|{_SPAN})$"
    rf"|\b{_SPAN} (to|until) (death|event|relapse|recurrence|progression|failure|last|censor)"
)
_GRADED = {"grade", "grading", "stage", "nyha", "killip", "asa", "ecog"}
_FREE_TEXT = {"note", "notes", "comment", "comments", "remarks"}
_AMOUNTS = {"n", "num", "number", "count", "children", "pregnancies", "parity", "age", "score"}
_AMOUNTS |= {"days", "weeks", "months", "years", "hours", "times", "visits", "dose", "total"}
_CATEGORIES = {"race", "ethnicity", "region", "site", "centre", "center", "hospital", "state"}
_CATEGORIES |= {"country", "type", "code", "marital", "employment", "occupation", "category"}
_CODE_SYSTEMS = {"icd", "cpt", "hcpcs", "drg", "atc", "opcs", "snomed", "loinc", "ndc", "icpc"}
_CODED = {"diag", "diagnosis", "dx", "proc", "procedure", "code", "ward"}
_CODE_QUALIFIERS = {"primary", "secondary", "main", "principal", "admit", "admitting", "discharge"}
_CODE_QUALIFIERS |= {"cm", "pcs", "ms", "apr", "first", "second", "third", "cause", "death", "of"}


def words(name: str) -> list[str]:
    """Split a column name at punctuation, digits and camel case.

    >>> words("patientID"), words("Num of_visits2")
    (['patient', 'id'], ['num', 'of', 'visits'])
    """
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def time_units_in(name: str) -> set[str]:
    """
    >>> time_units_in("follow_up_mos"), time_units_in("d_dimer")
    ({'months'}, set())
    """
    return {unit for word in words(name) if len(word) > 1 and (unit := unit_named(word))}


def names_patient(name: str) -> bool:
    return bool(_PATIENT_ID.fullmatch(" ".join(words(name))))


def names_identifier(name: str) -> bool:
    return names_patient(name) or bool(_ID_WORDS & set(words(name)[-1:] + words(name)[:1]))


def names_personal_detail(name: str) -> bool:
    used = set(words(name))
    return (len(used) <= 3 and bool(used & _PERSONAL)) or {"date", "birth"} <= used


def names_only_personal_detail(name: str) -> bool:
    return set(words(name)) <= _PERSONAL | _PERSONAL_QUALIFIERS


def names_numbering(name: str) -> bool:
    return bool(_NUMBERING & set(words(name)[1:][-1:]))


def names_date(name: str) -> bool:
    """An `admission` is a date, but an `admission_cost` is not."""
    used = set(words(name))
    return "date" in used or bool(used & _DATED and used <= _DATED | {"day", "dt", "of", "time"})


def names_censoring(name: str) -> bool:
    return any(re.fullmatch(r"cnsr|cens|censor(ed|ing)?", word) for word in words(name))


def says_death(value: str) -> bool:
    return any(re.fullmatch("dead|deaths?|died|deceased", w) for w in words(value))


def names_survival(name: str) -> bool:
    """Whether "yes" in such a column would mean that no event was seen."""
    pattern = r"alive|living|surviv(ed|or|ing)|free|lost|ltfu"
    return any(re.fullmatch(pattern, word) for word in words(name))


def names_follow_up(name: str) -> bool:
    """Whether the name can hardly mean anything but a time from the start of a study."""
    return bool(_FOLLOW_UP.search(" ".join(words(name))))


def names_time(name: str) -> bool:
    return any(
        unit_named(w) or w.startswith(("time", "dur")) or w.endswith("time")
        for w in words(name)
        if len(w) > 1
    )


def names_free_text(name: str) -> bool:
    return bool(_FREE_TEXT & set(words(name)))


def names_amount(name: str) -> bool:
    return bool(_AMOUNTS & set(words(name)))


def names_category(name: str) -> bool:
    return bool(_CATEGORIES & set(words(name)))


def names_code(name: str) -> bool:
    """Whether a name says that its numbers are codes, in which every zero counts.

    >>> [names_code(name) for name in ("ICD9", "diag_1", "age_at_diagnosis", "icd_shocks")]
    [True, True, False, False]
    """
    latin = re.findall("[a-z]+", " ".join(words(name)))
    nouns = set(latin) - _CODE_QUALIFIERS
    return latin[-1:] == ["code"] or (bool(nouns) and nouns <= _CODE_SYSTEMS | _CODED)


def is_graded(name: str, labels: list[str]) -> bool:
    """Whether a column is a grade or a stage, in consecutive whole numbers."""
    numbers = [int(label) for label in labels if label.isdecimal()]
    is_run = len(numbers) == len(labels) and numbers == list(range(numbers[0], numbers[-1] + 1))
    return is_run and numbers != [0, 1] and bool(_GRADED & set(words(name)))


def is_scale(labels: list[str]) -> bool:
    """Whether the labels are steps of a customary ordinal scale."""
    keys = set(map(cells.key, labels))
    return len(keys) > 1 and any(keys <= set(scale.split(" < ")) for scale in _ORDINAL_SCALES)


def in_order(labels: list[str]) -> list[str]:
    """Levels in their natural order where they have one, else alphabetically.

    >>> in_order(["Many", "None", "Few"]), in_order(["10-19", "<5", "20+", "5-9"])
    (['None', 'Few', 'Many'], ['<5', '5-9', '10-19', '20+'])
    """
    for scale in _ORDINAL_SCALES:
        steps = scale.split(" < ")
        if all(cells.key(label) in steps for label in labels):
            return sorted(labels, key=lambda label: steps.index(cells.key(label)))

    numbered = 2 * sum(bool(re.search(r"\d", label)) for label in labels) >= len(labels)

    def rank(label: str) -> tuple[float, bool, str]:
        text = re.sub(r"(?<=\d),(?=\d{3})", "", cells.key(label))
        first = re.search(r"(^-)?\d*\.?\d+", text)
        lowest = re.match(r"no\b|none|never", text)
        value = -1e300 if lowest else float(first[0]) if first and numbered else 1e300
        return value, not text.startswith(("<", "≤", "less", "under")), text

    return sorted(labels, key=rank)
