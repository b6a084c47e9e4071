"""Limits the uploads that the server holds in memory for one visitor."""

from contextlib import suppress
from dataclasses import dataclass

import streamlit as st
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from clinrisk.streamlit_internals import protocol, sessions
from clinrisk.web import paths
from clinrisk.web.refusals import refusal
from clinrisk.web.visitors import Visitor

# One visitor's allowance, in files of the largest size: a training file and a validation file.
LARGEST_FILES_HELD = 2
MOST_FILES_HELD = 200
MEGABYTE = 2**20


@dataclass(eq=False)
class HeldFile:
    visitor: Visitor
    session_id: str
    file_id: str
    size: int
    arriving: bool = True

    @property
    def in_memory(self) -> bool:
        return self.arriving or sessions.has_upload(self.session_id, self.file_id)


class UploadLedger:
    """Which visitor owns each upload. The ledger has no lock: only the event loop uses it."""

    def __init__(self) -> None:
        self._files: list[HeldFile] = []

    def files(self) -> list[HeldFile]:
        """Streamlit drops files without telling us, so each is looked up again."""
        self._files = [file for file in self._files if file.in_memory]
        return list(self._files)

    def admit(self, new: HeldFile) -> bool:
        """Count a file if it fits, at the cost of the visitor's closed tabs if need be."""
        if not self._fits(new):
            for file in self._files_of(new.visitor):
                sessions.end_if_disconnected(file.session_id)
        if fits := self._fits(new):
            self._files.append(new)
        return fits

    def _files_of(self, visitor: Visitor) -> list[HeldFile]:
        return [file for file in self.files() if file.visitor.key == visitor.key]

    def _fits(self, new: HeldFile) -> bool:
        sizes = [file.size for file in (*self._files_of(new.visitor), new)]
        return len(sizes) <= MOST_FILES_HELD and sum(sizes) <= allowed_megabytes() * MEGABYTE


def allowed_megabytes() -> int:
    return LARGEST_FILES_HELD * st.get_option("server.maxUploadSize")


class UploadLimit:
    """Counts a file before its first byte is read, so that parallel uploads count too."""

    def __init__(self, app: ASGIApp, ledger: UploadLedger) -> None:
        self.app, self.ledger = app, ledger

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_put = scope.get("method") == "PUT"
        if not (is_put and paths.path_in_app(scope).startswith(protocol.UPLOADS)):
            await self.app(scope, receive, send)
            return
        file = self._admit(scope)
        if isinstance(file, Response):
            await file(scope, receive, send)
            return
        try:
            # A cancelled upload is no error, and would print a traceback.
            with suppress(ClientDisconnect):
                await self.app(scope, receive, send)
        finally:
            file.arriving = False

    def _admit(self, scope: Scope) -> HeldFile | Response:
        headers = Headers(scope=scope)
        if "Transfer-Encoding" in headers or not headers.get("Content-Length", "").isdecimal():
            return refusal(411, "An upload must state its size. Have the proxy pass it on.")
        session_id, file_id = protocol.upload_ids(paths.path_in_app(scope))
        file = HeldFile(scope["user"], session_id, file_id, int(headers["Content-Length"]))
        if not self.ledger.admit(file):
            return refusal(
                413,
                "This file was not uploaded: with your earlier ones, it would pass the limit of "
                f"{allowed_megabytes():,} MB or {MOST_FILES_HELD} files. Remove a file, or close "
                "or reload the tabs in which you uploaded them. Then upload it again.",
            )
        return file
