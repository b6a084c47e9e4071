"""Finds checkbox groups, in either layout: a column for each option, or one delimited cell."""

import re
from collections import Counter, defaultdict

from clinrisk.base import cells
from clinrisk.data.infer import pooling
from clinrisk.data.infer.profile import ColumnProfile
from clinrisk.data.reading.checkboxes import NOTHING_TICKED, split_cell
from clinrisk.spec.schema import Checkboxes, Option
from clinrisk.tables.formats import redcap

# How survey tools name an option's column, and how many such columns it takes to be sure.
_OPTION_NAMES = [
    (re.compile(r"(.+?)___(.+)"), 1),
    (re.compile(r"(.+?) ?\(choice=(.+)\)"), 1),
    (re.compile(r"(.+?) ?\[(.+)\]"), 2),
    (re.compile(r"(.+?) ?[:/] ?(.+)"), 3),
    (re.compile(r"(.+?)[_. ](\d{1,2})"), 3),
]
_TICKS = {"x", "1", "yes", "✓", "✔", "√", "☑", "☒", "ticked", "selected", "on"}
# With fewer blanks than this, a column of one value is a constant with gaps.
FEWEST_BLANKS = 0.1


def column_groups(profiles: list[ColumnProfile]) -> dict[str, list[tuple[ColumnProfile, str]]]:
    """For each group's name, its columns with their options' labels."""
    groups: dict[str, list[tuple[ColumnProfile, str]]] = {}
    # A codebook that labels a column's values has declared it a question of its own.
    left = [p for p in profiles if (p.is_yes_no or _is_sparse(p)) and "excluded" not in p.info]
    left = [p for p in left if "___" in p.name or not p.info.get("value_labels")]
    for pattern, fewest in _OPTION_NAMES:
        candidates = defaultdict(list)
        for profile in left:
            if match := pattern.fullmatch(profile.name):
                candidates[match[1]].append((profile, match[2]))
        for name, columns in candidates.items():
            parent = next((profile for profile in profiles if profile.name == name), None)
            enough = len(columns) >= fewest or (parent and repeats_group(parent, columns))
            if enough and name not in groups:
                groups[name] = columns
                taken = {profile.name for profile, _ in columns}
                left = [profile for profile in left if profile.name not in taken]
    return groups


def _is_sparse(profile: ColumnProfile) -> bool:
    """Whether a column has one value and is otherwise often blank."""
    blanks = len(profile.column) - profile.filled
    return profile.distinct == 1 and blanks >= FEWEST_BLANKS * len(profile.column)


def is_ever_ticked(profile: ColumnProfile) -> bool:
    return bool(profile.levels.keys() - {"No", "0"})


def is_unknown_option(profile: ColumnProfile, suffix: str) -> bool:
    """Whether ticking this option says that the answer is not known."""
    label = profile.info.get("option_label")
    key = cells.key((label or suffix).replace("_", " "))
    # REDCap writes the code -99 as `_99`.
    is_negative = not label and bool(re.fullmatch(r"_(\d\d+|[789])", suffix))
    is_code = key in redcap.MISSING_CODES | {"ni"} or bool(redcap.MISSING_LABEL.fullmatch(key))
    return is_negative or is_code or key in cells.UNKNOWN_ANSWERS | {"dk", "not sure", "unsure"}


def repeats_group(parent: ColumnProfile, columns: list[tuple[ColumnProfile, str]]) -> bool:
    """Whether a column lists the options that a group's columns tick, as in a KoBo export."""
    texts = [cells.key(level) for level in parent.levels]
    used = [cells.key(suffix) for profile, suffix in columns if is_ever_ticked(profile)]
    has_lists = any(sum(suffix in text for suffix in used) > 1 and " " in text for text in texts)
    return has_lists and all(any(suffix in text for text in texts) for suffix in used)


def as_tick_box(profile: ColumnProfile) -> Checkboxes | None:
    """A column of ticks and blanks is a group of one option."""
    if "excluded" in profile.info or not _is_sparse(profile):
        return None
    tick = cells.key(next(iter(profile.levels)))
    # A codebook that also offers a no shows that a blank is not one.
    if len(profile.info.get("value_labels", {})) > 1:
        return None
    if tick not in _TICKS and tick != cells.key(profile.name):
        return None
    label = profile.info.get("label", "")
    group = as_column_group(profile.name, [(profile, "")])
    return group.changed(label=label, options=[Option(name=profile.name, label=label)])


def as_column_group(name: str, columns: list[tuple[ColumnProfile, str]]) -> Checkboxes:
    first = columns[0][0]
    marks = [level for profile, _ in columns for level in profile.levels]
    # Where no column ever says no, a blank does.
    blank_is_no = not {"No", "0"} & set(marks)
    named = {mark for mark in marks if cells.key(mark) not in {"yes", "no", "0", "1"}}
    options = []
    for profile, suffix in columns:
        # Qualtrics and SurveyMonkey tick an option by writing its wording.
        # What only one patient has there may be their own words.
        shared = [x for x, patients in profile.by_patient.levels.items() if patients > 1]
        written = next((x for x in shared if x in named and x.casefold() not in _TICKS), "")
        label = profile.info.get("option_label") or written or _readable(name, suffix)
        options.append(Option(name=profile.name, label=label))
    missing = [code for profile, _ in columns for code in profile.missing]
    return Checkboxes(
        name=name,
        label=first.info.get("label", "") if "option_label" in first.info else "",
        section=first.info.get("section", ""),
        options=tuple(options),
        ticked=("1", *sorted(named)) if named else (),
        unticked=("",) if blank_is_no else (),
        missing=tuple(dict.fromkeys(missing)),
    )


def _readable(group: str, suffix: str) -> str:
    return f"{group} {suffix}" if suffix.isdigit() else suffix.replace("_", " ")


def as_delimited_group(profile: ColumnProfile) -> Checkboxes | None:
    """A column is a list of options when its cells recombine the same few parts."""
    if profile.number_share == 1 or profile.info.get("value_labels"):
        return None
    present = "".join(mark for mark in ";|" if any(mark in level for level in profile.levels))
    has_commas = any("," in level for level in profile.levels)
    separators = present or ("," if has_commas else " ")
    counts = profile.by_patient.levels
    lists = {level: list(split_cell(level, separators)) for level in counts}
    keyed = [[cells.key(part) for part in parts] for parts in lists.values()]
    if not _recombines(keyed, separators):
        return None

    # A 0 that is never combined with another code says that nothing was ticked.
    lone_zero = "0" in lists and not any("0" in parts for parts in keyed if len(parts) > 1)
    unticked = ("0",) if lone_zero else ()
    rows: Counter[str] = Counter()
    spelled: dict[str, str] = {}
    for level, parts in lists.items():
        for part in parts:
            if cells.key(part) not in NOTHING_TICKED | cells.BLANK | set(unticked):
                rows[spelled.setdefault(cells.key(part), part)] += counts[level]
    kept, other = pooling.common_answers(rows, sum(counts.values()))
    if sum(rows[part] for part in kept) < 0.75 * rows.total() or not kept:
        return None
    return Checkboxes(
        name=profile.name,
        label=profile.info.get("label", ""),
        separators=separators,
        options=tuple(Option(name=part, catch_all=part == other) for part in kept),
        unticked=unticked,
        missing=profile.missing,
    )


def _recombines(lists: list[list[str]], separators: str) -> bool:
    """Whether the distinct cells, split into these parts, are lists and not prose."""
    several = [parts for parts in lists if len(parts) > 1]
    uses = Counter(part for parts in lists for part in set(parts))
    reused = [uses[part] > 1 for parts in several for part in parts]
    if not several or sum(reused) < len(reused) / 2:
        return False
    if separators not in (",", " "):
        return True
    # In "White, non-Hispanic" and "Yes, but ...", each part keeps its place. Options move.
    moves = {parts[0] for parts in lists if parts} & {p for parts in several for p in parts[1:]}
    if not moves or uses.keys() & (cells.YES | cells.NO):
        return False
    # Words recombine too, as in "very good", but most of them are no answer by themselves.
    alone = {parts[0] for parts in lists if len(parts) == 1}
    free = alone | moves
    return separators == "," or (len(lists) > len(uses) and len(free) > 0.75 * len(uses))
