"""What the server holds for a sign-in across reloads. It is in memory, and never on disk."""

from typing import Any

from clinrisk.workspace.accounts import account_for

_BY_TOKEN: dict[str, dict[str, Any]] = {}


def held_for(token: str) -> dict[str, Any]:
    return _BY_TOKEN.setdefault(token, {})


def release_ended() -> None:
    """Forget what was held for each sign-in that has ended or expired."""
    for token in list(_BY_TOKEN):
        if not account_for(token):
            _BY_TOKEN.pop(token, None)
