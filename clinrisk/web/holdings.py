"""Whose each tab is and what it holds, for the guard and the timer, which run outside any page."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from clinrisk.workspace.accounts import Account, account_for
from clinrisk.workspace.datasets import Upload
from clinrisk.workspace.deletions import deleted_since, deletion_count


@dataclass(eq=False)
class Holdings:
    """The page's thread writes these, so other threads read copies of the collections."""

    token: str = ""
    account: Account | None = None
    # Each of these three gives the `deletion_count` from when the tab got the item.
    # The checksums of the files that the tab has read.
    files: dict[Hashable, int] = field(default_factory=dict)
    # The jobs and the versions of models that the tab is showing, or has a form for.
    shown: dict[Hashable, int] = field(default_factory=dict)
    # The ids of the downloads that were made for the tab.
    downloads: dict[str, int] = field(default_factory=dict)

    def hold(self, upload: Upload) -> None:
        count = upload.deletions_before
        for checksum in upload.checksums:
            self.files[checksum] = min(count, self.files.get(checksum, count))

    def show(self, job_or_version: Hashable) -> None:
        self.shown.setdefault(job_or_version, deletion_count())

    def has_lost_its_account(self) -> bool:
        return self.account is not None and account_for(self.token) != self.account

    def has_deleted(self) -> bool:
        return bool(deleted_among(self.files) or deleted_among(self.shown))


def deleted_among(items: dict[Hashable, int]) -> set[Hashable]:
    return {item for item, count in items.copy().items() if item in deleted_since(count)}


# By the id of each tab's session.
TABS: dict[str, Holdings] = {}


def may_download(file_id: str, account: Account | None) -> bool:
    """Whether the download was made for this account, in a sign-in that still lasts.

    A tab with no account, on a laptop, is open to whoever sits there, and so are its downloads.
    Any deletion ends the addresses that were issued before it. A new click gives a new address.
    """
    return any(
        tab.downloads.get(file_id) == deletion_count()
        and tab.account in (None, account)
        and not tab.has_lost_its_account()
        for tab in TABS.copy().values()
    )


def outdated_tabs() -> list[str]:
    """The sessions whose sign-in has ended, or that hold something which has been deleted."""
    tabs = TABS.copy()
    tokens = {tab.token for tab in tabs.values() if tab.account}
    accounts = {token: account_for(token) for token in tokens}
    return [
        session_id
        for session_id, tab in tabs.items()
        if tab.has_deleted() or (tab.account and accounts.get(tab.token) != tab.account)
    ]
