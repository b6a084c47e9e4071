"""Which items of a QuestionnaireResponse are about someone other than the patient.

A model's Questionnaire has no groups, so each group was added by a form's author or software.
"""

import re

from clinrisk.base.cells import without_accents
from clinrisk.base.errors import ClinriskError, shorten
from clinrisk.fhir.response import ResponseItem
from clinrisk.spec.schema import Question

_FAMILY = "famil(?:y|ie|le|ia)[a-z]*|relative|household|fhx?"
_PERSON = (
    "(?:grand|step)?(?:parent|mother|father|child|children|son|daughter)|mum|mom|dad|maternal|"
    "paternal|parental|sibling|brother|sister|twin|aunt|uncle|cousin|niece|nephew|grandma|grandpa|"
    "spouse|partner|husband|wife|kin|carer|caregiver|guardian|donor|friend|baby|"
    "(?:other|another|related|contact) person|someone else|madre|padre|mere|pere|mutter|vater"
)
_NOBODY = r"family (medicine|practice|doctor|physician|planning)|child (turcotte )?pugh"


def _names(people: str, text: str) -> bool:
    """
    >>> [_names(_PERSON, text) for text in ("Mother's health", "aboutFather2", "Personal")]
    [True, True, False]
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold()
    words = " ".join(re.findall("[a-z]+", without_accents(spaced)))
    return bool(re.search(rf"\b(?:{people})s?\b", re.sub(_NOBODY, "", words)))


def _has_own_subject(item: ResponseItem) -> bool:
    """SDC marks the item that says whom its group is about with the extension `isSubject`."""
    return any(
        extension.url.endswith("-isSubject") and extension.value_boolean
        for extension in item.extension
    )


class Group:
    """An item that has other items under it. `subject` is the response's, as a reference."""

    def __init__(self, item: ResponseItem, question: Question | None, subject: str) -> None:
        self.title = item.text or (question.text if question else item.link_id)
        heading = f"{item.link_id} {self.title}"
        references = [
            (answer.model_extra or {}).get("valueReference")
            for marked in (item, *filter(_has_own_subject, item.children))
            for answer in marked.answer
        ]
        subjects = [each.get("reference") for each in references if isinstance(each, dict)]
        is_unnamed = not subjects and any(map(_has_own_subject, [item, *item.children]))
        self._has_other_subject = is_unnamed or any(each != subject for each in subjects)
        self._names_person = not subjects and _names(_PERSON, heading)
        self._names_family = not subjects and _names(_FAMILY, heading)
        # "Personal and family history" is about both the patient and others.
        parts = [] if question else re.split(r"(?i)\band\b|[&/]", self.title.replace("_", " "))
        self._is_mixed = len({_names(f"{_PERSON}|{_FAMILY}", part) for part in parts}) > 1

    def is_about_another(self, question: Question | None) -> bool:
        """Whether an answer to this question, under this group, is another person's."""
        if self._has_other_subject:
            return True
        if not (self._names_person or self._names_family):
            return False
        if question and self.title.casefold() == question.section.casefold():
            return False
        # "Has a parent had diabetes?" is the patient's own answer, under "Family history".
        wording = f"{question.name} {question.text} {question.section}" if question else ""
        if not self._names_person and _names(f"{_PERSON}|{_FAMILY}", wording):
            return False
        if question and self._is_mixed:
            raise ClinriskError(
                f"clinrisk can't tell whether '{question.name}', under '{shorten(self.title)}', "
                "is about the patient or another person. Move the patient's own answers out of "
                "that group."
            )
        return True


def is_subject_marker(item: ResponseItem, *, is_in_group: bool) -> bool:
    """Whether an item only says whom the items beside or under it are about."""
    is_reference = ["valueReference" in (answer.model_extra or {}) for answer in item.answer]
    return any(is_reference) and ((is_in_group and _has_own_subject(item)) or bool(item.children))
