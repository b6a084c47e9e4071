"""A site's end: it calls the coordinator, and listens on no port of its own."""

import json
import threading
import time
from typing import Any

import grpc
from flwr.client import Client, start_client
from flwr.common import Code, GetPropertiesIns, GetPropertiesRes, Status
from flwr.compat.client.grpc_client import connection
from flwr.supercore.grpc import create_channel

from clinrisk.base.errors import ClinriskError, Notify
from clinrisk.federated.flower import LONGEST_MESSAGE
from clinrisk.federated.invitations import Invitation
from clinrisk.federated.site import Site

SECONDS_BETWEEN_CALLS = 0.5


class _Member(Client):
    def __init__(self, invitation: Invitation, site: Site, notify: Notify) -> None:
        self.invitation, self.site, self.notify = invitation, site, notify
        self.ending: BaseException | None = None
        self.ended, self.heard_at = threading.Event(), time.monotonic()

    def get_properties(self, ins: GetPropertiesIns) -> GetPropertiesRes:
        self.heard_at = float("inf")
        try:
            reply = self._reply(str(ins.config["call"]), str(ins.config["arguments"]))
        except ClinriskError as error:
            reply = {"error": str(error)}
            self.notify(f"Refused a request: {error}")
        self.heard_at = time.monotonic()
        return GetPropertiesRes(Status(Code.OK, ""), dict(reply))

    def _reply(self, call: str, text: str) -> dict[str, str]:
        if call == "identify":
            return {"site": self.invitation.site, "secret": self.invitation.secret}
        if call == "refused":
            self.ending = ClinriskError(
                "The coordinator turned this site away. Ask it for the current invitation."
            )
        if call in ("refused", "finished"):
            self.ended.set()
            return {}
        arguments = json.loads(text)
        reply = json.dumps(self.site.answer(call, arguments))
        if call == "train":
            self.notify(f"Trained round {arguments['round'] + 1}.")
        return {"reply": reply}

    def keep_calling(self) -> None:
        """A coordinator that stopped may come back to resume."""
        while not self.ended.is_set():
            try:
                start_client(
                    server_address=self.invitation.address,
                    client=self,
                    root_certificates=self.invitation.certificate.encode(),
                    insecure=False,
                    grpc_max_message_length=LONGEST_MESSAGE,
                )
            except (grpc.RpcError, StopIteration):
                pass
            except Exception as error:
                self.ending = ClinriskError(
                    f"A request could not be answered ({error!r}). Use one version of clinrisk on "
                    f"all sides."
                )
                self.ended.set()
            time.sleep(SECONDS_BETWEEN_CALLS)


def _unwatched_channel(**options: Any) -> grpc.Channel:
    """Flower watches its channel only for a debug log, and closes it under the watching thread.

    That thread then dies with a traceback, so it is never started.
    """
    channel = create_channel(**options)
    channel.subscribe = lambda callback: None
    return channel


def take_part(invitation: Invitation, site: Site, timeout: float, notify: Notify) -> None:
    connection.create_channel = _unwatched_channel  # type: ignore[assignment]
    member = _Member(invitation, site, notify)
    # Flower's client has no time limit of its own, so it runs where it can be abandoned.
    calling = threading.Thread(target=member.keep_calling, daemon=True)
    calling.start()
    while not member.ended.wait(SECONDS_BETWEEN_CALLS):
        if time.monotonic() - member.heard_at > timeout:
            member.ended.set()
            raise ClinriskError(
                f"Timed out after {timeout:g} s without word from the coordinator at "
                f"{invitation.address}. Check that it is running, that this computer can reach it, "
                "and that the invitation is from its current run."
            )
    calling.join(10)
    if member.ending:
        raise member.ending
