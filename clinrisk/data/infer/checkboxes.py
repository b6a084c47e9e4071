"""Finds checkbox groups, in either layout: a column for each option, or one delimited cell."""

import re
from collections import Counter, defaultdict

from clinrisk.base import cells
from clinrisk.data.infer.profile import ColumnProfile
from clinrisk.data.reading.checkboxes import NOTHING_TICKED, split_cell
from clinrisk.spec.schema import Checkboxes, Option

# How survey tools name an option's column, and how many such columns it takes to be sure.
_OPTION_NAMES = [
    (re.compile(r"(.+?)___(.+)"), 1),
    (re.compile(r"(.+?) ?\(choice=(.+)\)"), 1),
    (re.compile(r"(.+?) ?\[(.+)\]"), 2),
    (re.compile(r"(.+?) ?[:/] ?(.+)"), 3),
    (re.compile(r"(.+?)[_. ](\d{1,2})"), 3),
]
MOST_OPTIONS = 60
OTHER = "Other (rare answers)"


def column_groups(profiles: list[ColumnProfile]) -> dict[str, list[tuple[ColumnProfile, str]]]:
    """For each group's name, its columns with their options' labels."""
    groups: dict[str, list[tuple[ColumnProfile, str]]] = {}
    # A codebook that labels a column's values has declared it a question of its own.
    left = [p for p in profiles if p.is_yes_no and "excluded" not in p.info]
    left = [p for p in left if "___" in p.name or not p.info.get("value_labels")]
    for pattern, fewest in _OPTION_NAMES:
        found = defaultdict(list)
        for profile in left:
            if match := pattern.fullmatch(profile.name):
                found[match[1]].append((profile, match[2]))
        for name, columns in found.items():
            if len(columns) >= fewest and name not in groups:
                groups[name] = columns
                taken = {profile.name for profile, _ in columns}
                left = [profile for profile in left if profile.name not in taken]
    return groups


def is_ever_ticked(profile: ColumnProfile) -> bool:
    return "Yes" in profile.levels or "1" in profile.levels


def as_column_group(name: str, columns: list[tuple[ColumnProfile, str]]) -> Checkboxes:
    first = columns[0][0]
    options = [
        Option(name=profile.name, label=profile.info.get("option_label") or _readable(name, suffix))
        for profile, suffix in columns
    ]
    return Checkboxes(
        name=name,
        label=first.info.get("label", "") if "option_label" in first.info else "",
        section=first.info.get("section", ""),
        options=tuple(options),
        missing=tuple(dict.fromkeys(code for profile, _ in columns for code in profile.missing)),
    )


def _readable(group: str, suffix: str) -> str:
    return f"{group} {suffix}" if suffix.isdigit() else suffix.replace("_", " ")


def as_delimited_group(profile: ColumnProfile) -> Checkboxes | None:
    """A column is a list of options when its cells recombine the same few parts."""
    if profile.number_share == 1 or profile.info.get("value_labels"):
        return None
    present = "".join(mark for mark in ";|" if any(mark in level for level in profile.levels))
    separators = present or ","
    lists = {level: list(split_cell(level, separators)) for level in profile.levels}
    keyed = [[cells.key(part) for part in parts] for parts in lists.values()]
    several = [parts for parts in keyed if len(parts) > 1]
    if not several:
        return None
    uses = Counter(part for parts in keyed for part in set(parts))
    reused = [uses[part] > 1 for parts in several for part in parts]
    # In "White, non-Hispanic" and "Yes, but ...", each part keeps its place. Options move.
    moves = {parts[0] for parts in keyed if parts} & {p for parts in several for p in parts[1:]}
    prose = separators == "," and (not moves or uses.keys() & (cells.YES | cells.NO))
    if sum(reused) < len(reused) / 2 or prose:
        return None

    rows: Counter[str] = Counter()
    spelled: dict[str, str] = {}
    for level, parts in lists.items():
        for part in parts:
            if cells.key(part) not in NOTHING_TICKED | cells.BLANK:
                rows[spelled.setdefault(cells.key(part), part)] += profile.levels[level]
    ranked = sorted(rows, key=lambda part: (-rows[part], part.casefold()))
    common = [part for part in ranked if rows[part] > 1][:MOST_OPTIONS]
    rare = [part for part in ranked if part not in common]
    if not common or sum(rows[part] for part in rare) > rows.total() / 4:
        return None
    options = [Option(name=part) for part in (ranked if len(rare) < 2 else common)]
    if len(rare) >= 2:
        options.append(Option(name=OTHER, codes=tuple(rare)))
    return Checkboxes(
        name=profile.name,
        label=profile.info.get("label", ""),
        separators=separators,
        options=tuple(options),
        missing=profile.missing,
    )
