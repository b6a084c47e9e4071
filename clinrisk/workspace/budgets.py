"""The stored ledger of privacy budgets. An entry outlives the upload, as a model may."""

from dataclasses import astuple, dataclass

from clinrisk.workspace.database import database_path, read_rows, transaction


@dataclass(frozen=True)
class Spending:
    """One run under DP-SGD. The checksum and the digests are empty where they aren't known.

    `rows_digest` holds the words of the table's signature, with spaces between them.
    """

    time: float
    title: str
    epsilon: float
    delta: float
    job: int | None
    file_sha256: str
    rows_digest: str


def add_spending(spending: Spending) -> None:
    with transaction(write=True) as db:
        db.execute("INSERT INTO budgets VALUES (?, ?, ?, ?, ?, ?, ?)", astuple(spending))


def all_spending() -> list[Spending]:
    """Oldest first. Reading doesn't create a workspace."""
    if not database_path().exists():
        return []
    return [Spending(*row) for row in read_rows("SELECT * FROM budgets ORDER BY time")]
