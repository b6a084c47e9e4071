"""A site's client. It connects to the coordinator, and listens on no port of its own."""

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
from clinrisk.federated.state import AnySite

RETRY_SECONDS = 0.5


class _SiteClient(Client):
    def __init__(self, invitation: Invitation, site: AnySite, notify: Notify) -> None:
        self.invitation, self.site, self.notify = invitation, site, notify
        self.error: BaseException | None = None
        self.ended, self.last_contact = threading.Event(), time.monotonic()

    def get_properties(self, ins: GetPropertiesIns) -> GetPropertiesRes:
        self.last_contact = float("inf")
        try:
            reply = self._reply(str(ins.config["call"]), str(ins.config["arguments"]))
        except ClinriskError as error:
            reply = {"error": str(error)}
            self.notify(f"Refused a request: {error}")
        self.last_contact = time.monotonic()
        return GetPropertiesRes(Status(Code.OK, ""), dict(reply))

    def _reply(self, call: str, text: str) -> dict[str, str]:
        if call == "identify":
            return {"site": self.invitation.site, "secret": self.invitation.secret}
        if call == "refused":
            self.error = ClinriskError(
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

    def keep_connected(self) -> None:
        """Reconnect until the run ends, since a coordinator that stopped may resume it."""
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
                self.error = ClinriskError(
                    f"A request could not be answered ({error!r}). Use one version of clinrisk on "
                    f"all sides."
                )
                self.ended.set()
            time.sleep(RETRY_SECONDS)


def _channel_without_subscriber(**options: Any) -> grpc.Channel:
    """Flower watches its channel only for a debug log, and closes it under the watching thread.

    That thread then dies with a traceback, so it is never started.
    """
    channel = create_channel(**options)
    channel.subscribe = lambda callback: None
    return channel


def take_part(invitation: Invitation, site: AnySite, timeout: float, notify: Notify) -> None:
    connection.create_channel = _channel_without_subscriber  # type: ignore[assignment]
    client = _SiteClient(invitation, site, notify)
    # Flower's client has no time limit of its own, so it runs where it can be abandoned.
    thread = threading.Thread(target=client.keep_connected, daemon=True)
    thread.start()
    while not client.ended.wait(RETRY_SECONDS):
        if time.monotonic() - client.last_contact > timeout:
            client.ended.set()
            raise ClinriskError(
                f"Timed out after {timeout:g} s without word from the coordinator at "
                f"{invitation.address}. Check that it is running, that this computer can reach it, "
                "and that the invitation is from its current run."
            )
    thread.join(10)
    if client.error:
        raise client.error
