"""A form in progress. It lives in the session's memory only, and outlasts its widgets."""

import uuid
from dataclasses import dataclass, field

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.data.answers import Answers, typed_answers
from clinrisk.data.layout import Item, Layout
from clinrisk.spec.schema import Example


@dataclass
class Draft:
    layout: Layout
    values: Array = field(init=False)
    unsure: set[int] = field(default_factory=set)
    baseline_percent: float | None = None
    # Widget keys carry this, so that clearing the form also discards half-typed text.
    key: str = field(init=False)

    def __post_init__(self) -> None:
        self.clear()

    def read(self) -> Answers:
        return typed_answers(self.layout, self.values[None])

    @property
    def is_blank(self) -> bool:
        return bool(np.isnan(self.values).all())

    def take_over(self, old: "Draft") -> list[str]:
        """Copy the answers to questions that mean the same here, and name the rest."""
        items, lost = {item.column: item for item in self.layout.asked}, []
        for source in old.layout.asked:
            if (value := old.get(source)) is None:
                continue
            target = items.get(source.column)
            units = {getattr(item.question, "unit", None) for item in (source, target) if item}
            if target and source.categories and source.categories[int(value)] in target.categories:
                self.put(target, target.categories.index(source.categories[int(value)]))
            elif target and not source.categories and len(units) == 1:
                self.put(target, value)
            else:
                lost.append(source.label)
        self.baseline_percent = old.baseline_percent
        self.keep_unknown_options()
        return lost

    def keep_unknown_options(self) -> None:
        """After options were answered one by one, show the rest of their groups as "not sure"."""
        for group in self.layout.by_question.values():
            unknown = {item.index for item in group if self.get(item) is None}
            if group[0].option and len(unknown) < len(group):
                self.unsure = (self.unsure - {item.index for item in group}) | unknown

    def get(self, item: Item) -> float | None:
        value = self.values[item.index]
        return None if np.isnan(value) else float(str(value))

    def put(self, item: Item, value: float | None) -> None:
        with np.errstate(over="ignore"):
            self.values[item.index] = np.nan if value is None else value

    def clear(self) -> None:
        self.values = self.layout.blank()[0]
        self.unsure.clear()
        self.baseline_percent = None
        self.key = uuid.uuid4().hex[:12]

    @property
    def baseline_risk(self) -> float | None:
        percent = self.baseline_percent
        return percent / 100 if percent is not None and 0 < percent < 100 else None

    def fill(self, example: Example) -> None:
        self.clear()
        for name, answer in example.answers.items():
            for item in self.layout.by_question[name]:
                if isinstance(answer, tuple) and item.option:
                    self.put(item, item.option.name in answer)
                elif isinstance(answer, str):
                    self.put(item, item.categories.index(answer))
                elif isinstance(answer, float):
                    self.put(item, answer)

    def ticked(self, group: list[Item]) -> list[Item]:
        return [item for item in group if self.get(item) == 1]

    def is_none(self, group: list[Item]) -> bool:
        return not self.ticked(group) and any(self.get(item) == 0 for item in group)

    def tick(self, group: list[Item], option: Item, on: bool) -> None:
        """Ticking an option makes the others "no". Unticking the last makes the group unknown."""
        self.unsure.discard(option.index)
        others = [item for item in self.ticked(group) if item != option]
        self._set_group(group, [*others, option] if on else others, none=False)

    def tick_none(self, group: list[Item], on: bool) -> None:
        self._set_group(group, [], none=on)

    def mark_unsure(self, group: list[Item], unsure: list[int]) -> None:
        none = self.is_none(group)
        self.unsure = (self.unsure - {item.index for item in group}) | {*unsure}
        ticked = [item for item in self.ticked(group) if item.index not in unsure]
        self._set_group(group, ticked, none=none)

    def _set_group(self, group: list[Item], ticked: list[Item], *, none: bool) -> None:
        for item in group:
            known = (ticked or none) and item.index not in self.unsure
            self.put(item, item in ticked if known else None)
