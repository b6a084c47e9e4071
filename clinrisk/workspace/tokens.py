"""The tokens by which other systems use the HTTP API. Only their hashes are stored."""

import re
import secrets
import sqlite3
import time

from clinrisk.base.errors import ClinriskError
from clinrisk.workspace.accounts import token_digest
from clinrisk.workspace.database import (
    SHORT_WAIT_SECONDS,
    read_rows,
    read_value,
    record,
    transaction,
)

# A fixed start lets a secret scanner recognize a token.
PREFIX = "clinrisk_"


def list_tokens() -> list[sqlite3.Row]:
    return read_rows("SELECT name, created, author FROM api_tokens ORDER BY name")


def add_token(name: str, actor: str) -> str:
    """The new token, which can't be shown again."""
    if not re.fullmatch(r"[\w.@-]{1,64}", name):
        raise ClinriskError("A token's name has 1 to 64 letters, digits and . _ @ -, and no space.")
    token = PREFIX + secrets.token_urlsafe(32)
    with transaction(write=True) as db:
        if db.execute("SELECT 1 FROM api_tokens WHERE name = ?", (name,)).fetchone():
            raise ClinriskError(f"The token '{name}' exists already. Revoke it, or name this anew.")
        row = (name, token_digest(token), time.time(), actor)
        db.execute("INSERT INTO api_tokens VALUES (?, ?, ?, ?)", row)
        record(db, actor, f"created the API token {name}")
    return token


def revoke_token(name: str, actor: str) -> None:
    with transaction(write=True) as db:
        if not db.execute("DELETE FROM api_tokens WHERE name = ?", (name,)).rowcount:
            raise ClinriskError(f"There is no token '{name}'. `clinrisk token list` shows them.")
        record(db, actor, f"revoked the API token {name}")


def token_name(token: str) -> str | None:
    query = "SELECT name FROM api_tokens WHERE token_hash = ?"
    return read_value(query, token_digest(token), wait=SHORT_WAIT_SECONDS)
