"""What the words in column names and cells usually mean. English only."""

import re

from clinrisk.base import cells

EVENTS = cells.YES | {"case", "dead", "died", "death", "deceased", "pos", "positive", "present"}
EVENTS |= {"event", "malignant", "abnormal", "t"}
NON_EVENTS = cells.NO | {"control", "alive", "survived", "living", "neg", "negative", "absent"}
NON_EVENTS |= {"no event", "none", "benign", "normal", "healthy", "f"}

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
    "small < medium < large",
    "underweight < normal < overweight < obese",
    "0 < i < ia < ib < ii < iia < iib < iii < iiia < iiib < iiic < iv < v < vi",
]
_PERSON = "pat|patient|pt|subject|subj|participant|person|record|study|case|rand|respondent"
_PATIENT_ID = re.compile(
    rf"({_PERSON}) ?(id|no|nr|num|number|code)|mrn|seqn|usubjid|pid|patient|subject"
)
_ID_WORDS = {"id", "uuid", "guid", "ssn", "mrn"}
_PERSONAL = {"name", "surname", "firstname", "lastname", "address", "email", "phone", "telephone"}
_PERSONAL |= {"postcode", "zip", "zipcode", "initials", "dob", "birthdate", "birthday"}
_FREE_TEXT = {"note", "notes", "comment", "comments", "remarks"}
_AMOUNTS = {"n", "num", "number", "count", "children", "pregnancies", "parity", "age", "score"}
_AMOUNTS |= {"days", "weeks", "months", "years", "hours", "times", "visits", "dose", "total"}
_CATEGORIES = {"race", "ethnicity", "region", "site", "centre", "center", "hospital", "state"}
_CATEGORIES |= {"country", "type", "code", "marital", "employment", "occupation", "category"}


def words(name: str) -> list[str]:
    """Split a column name at punctuation, digits and camel case.

    >>> words("patientID"), words("Num of_visits2")
    (['patient', 'id'], ['num', 'of', 'visits'])
    """
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def names_patient(name: str) -> bool:
    return bool(_PATIENT_ID.fullmatch(" ".join(words(name))))


def names_identifier(name: str) -> bool:
    return names_patient(name) or bool(_ID_WORDS & set(words(name)[-1:] + words(name)[:1]))


def names_personal_detail(name: str) -> bool:
    own = set(words(name))
    return (len(own) <= 3 and bool(own & _PERSONAL)) or {"date", "birth"} <= own


def names_date(name: str) -> bool:
    return bool({"date", "birth", "admission", "discharge"} & set(words(name)))


def names_free_text(name: str) -> bool:
    return bool(_FREE_TEXT & set(words(name)))


def names_amount(name: str) -> bool:
    return bool(_AMOUNTS & set(words(name)))


def names_category(name: str) -> bool:
    return bool(_CATEGORIES & set(words(name)))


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
