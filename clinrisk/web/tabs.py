"""Limits the open tabs. Each is a WebSocket, with a session in the server's memory."""

import sys

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from clinrisk.base.errors import ClinriskError
from clinrisk.streamlit_internals.protocol import with_fewer_uploads
from clinrisk.web.uploads import MOST_FILES_HELD
from clinrisk.web.visitors import Visitor, identify

# A tab counts for whoever opened it, and a whole clinic may open theirs from one address.
MOST_TABS = 100
MOST_SIGNED_OUT_TABS = 400
# A tab takes four file descriptors, so the usual limit of 1,024 would run out before these do.
FILE_DESCRIPTORS = 8192


def allow_enough_descriptors() -> None:
    if sys.platform == "win32":
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = FILE_DESCRIPTORS if hard == resource.RLIM_INFINITY else min(FILE_DESCRIPTORS, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


class TabLimit:
    """The WebSocket can't ask for a sign-in, since the sign-in form is sent over it."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self._open: list[Visitor] = []

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "websocket":
            await self.app(scope, receive, send)
            return
        try:
            visitor = await identify(HTTPConnection(scope))
        except ClinriskError:
            # The tab must open, since its page says what is wrong with the workspace.
            visitor = Visitor("unknown")
        if not self._has_room(visitor):
            await WebSocketClose()(scope, receive, send)
            return
        self._open.append(visitor)
        try:
            await self.app(scope, _with_few_upload_addresses(receive), send)
        finally:
            self._open.remove(visitor)

    def _has_room(self, visitor: Visitor) -> bool:
        if sum(other.key == visitor.key for other in self._open) >= MOST_TABS:
            return False
        signed_out = sum(other.account is None for other in self._open)
        return visitor.account is not None or signed_out < MOST_SIGNED_OUT_TABS


def _with_few_upload_addresses(receive: Receive) -> Receive:
    """A tab asks for an address for each file, and the reply can be 100 times the request."""

    async def checked() -> Message:
        message = await receive()
        if not message.get("bytes"):
            return message
        # One file over the limit is let through, so that UploadLimit tells the user what is wrong.
        return {**message, "bytes": with_fewer_uploads(message["bytes"], MOST_FILES_HELD + 1)}

    return checked
