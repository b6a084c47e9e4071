"""A site's client. It connects to the coordinator, and listens on no port of its own."""

import json
import threading
import time
from queue import SimpleQueue

import grpc
from flwr.common import Code, GetPropertiesRes, Status, serde
from flwr.proto.transport_pb2 import ClientMessage, ServerMessage
from flwr.proto.transport_pb2_grpc import FlowerServiceStub

from clinrisk.base.errors import ClinriskError, Notify
from clinrisk.base.notices import stored
from clinrisk.federated.flower.options import connection_options
from clinrisk.federated.invitations import Invitation
from clinrisk.federated.state import AnySite

RETRY_SECONDS = 0.5


class _SiteClient:
    def __init__(self, invitation: Invitation, site: AnySite, notify: Notify) -> None:
        self.invitation, self.site, self.notify = invitation, site, notify
        self.error: BaseException | None = None
        self.ended, self.last_contact = threading.Event(), time.monotonic()

    def _respond(self, request: ServerMessage) -> ClientMessage:
        ins = serde.get_properties_ins_from_proto(request.get_properties_ins)
        self.last_contact = float("inf")
        try:
            reply = self._reply(str(ins.config["call"]), str(ins.config["arguments"]))
        except ClinriskError as error:
            reply = {"error": stored(error.notice)}
            self.notify(f"Refused a request: {error}")
        self.last_contact = time.monotonic()
        response = GetPropertiesRes(Status(Code.OK, ""), dict(reply))
        return ClientMessage(get_properties_res=serde.get_properties_res_to_proto(response))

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

    def _answer_stream(self, channel: grpc.Channel) -> None:
        """Answer requests until the stream ends.

        Flower's `start_client` does the same, but leaves a thread behind at every attempt.
        """
        replies: SimpleQueue[ClientMessage | None] = SimpleQueue()
        try:
            for request in FlowerServiceStub(channel).Join(iter(replies.get, None)):
                replies.put(self._respond(request))
        finally:
            # gRPC reads the replies in a thread of its own, which ends only when they do.
            replies.put(None)

    def keep_connected(self, channel: grpc.Channel) -> None:
        """Reconnect until the run ends, since a coordinator that stopped may resume it."""
        while not self.ended.is_set():
            try:
                self._answer_stream(channel)
            except grpc.RpcError:
                pass
            except Exception as error:
                self.error = ClinriskError(
                    f"A request could not be answered ({error!r}). Use one version of clinrisk on "
                    f"all sides."
                )
                self.ended.set()
            self.ended.wait(RETRY_SECONDS)


def _open_channel(invitation: Invitation, timeout: float) -> grpc.Channel:
    # Between attempts to connect, gRPC would otherwise come to wait for two minutes.
    backoff = ("grpc.max_reconnect_backoff_ms", 1_000)
    credentials = grpc.ssl_channel_credentials(invitation.certificate.encode())
    options = [*connection_options(timeout), backoff]
    return grpc.secure_channel(invitation.address, credentials, options)


def take_part(invitation: Invitation, site: AnySite, timeout: float, notify: Notify) -> None:
    client = _SiteClient(invitation, site, notify)
    # Reading a stream has no time limit, so another thread does it. Closing the channel ends that.
    with _open_channel(invitation, timeout) as channel:
        thread = threading.Thread(target=client.keep_connected, args=(channel,), daemon=True)
        thread.start()
        while not client.ended.wait(RETRY_SECONDS):
            if time.monotonic() - client.last_contact > timeout:
                client.ended.set()
                raise ClinriskError(
                    f"Timed out after {timeout:g} s without word from the coordinator at "
                    f"{invitation.address}. Check that it is running, that this computer can reach "
                    "it, and that the invitation is from its current run."
                )
        # The coordinator ends the stream once it has the last reply.
        thread.join(10)
    if client.error:
        raise client.error
