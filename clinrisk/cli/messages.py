"""Words the core's messages for a command, which names only the flags that it has."""

import argparse
import re
import shlex
from contextvars import ContextVar

from clinrisk.base.notices import Cure, worded

# The options of the running command that a message may name.
offered_cures: ContextVar[frozenset[str]] = ContextVar("offered_cures", default=frozenset())


def offer_cures(parser: argparse._ActionsContainer, *options: str) -> None:
    """Let this command's messages name these options.

    Having a flag of that name is not enough: `predict --horizon` doesn't give a schema its horizon.
    """
    parser.set_defaults(cures={*(parser.get_default("cures") or ()), *options})


def as_flag(cure: Cure) -> str:
    """A cure as it is typed in a shell.

    >>> as_flag(Cure("missing", ("7", "9"), "age")), as_flag(Cure("skip_rows", "12"))
    ('--missing "age=7" --missing "age=9"', '--skip-rows 12')
    """
    flag = f"--{cure.option.replace('_', '-')}"
    if cure.value is None or cure.value is True:
        return flag
    values = cure.value if isinstance(cure.value, tuple) else (str(cure.value),)
    prefix = f"{cure.column}=" if cure.column else ""
    return " ".join(f"{flag} {_shell_word(prefix + value)}" for value in values)


def _shell_word(text: str) -> str:
    # Windows knows only double quotes, but inside them a Unix shell would run $(a column's name).
    return shlex.quote(text) if re.search(r'^\w+$|["$`\\!]', text) else f'"{text}"'


def for_command(message: str) -> str:
    def flag(cure: Cure) -> str | None:
        # COL=VALUE can't name a column that has an equals sign of its own.
        is_possible = cure.option in offered_cures.get() and "=" not in cure.column
        return as_flag(cure) if is_possible else None

    return worded(message, flag)
