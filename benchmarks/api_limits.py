"""What the server spends on a request that could stall it, and whether it answers meanwhile."""

import json
import os
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import httpx

from tests.web.visitor import started

MODEL = "/api/v1/models/heart-10y"
JSON = {"Content-Type": "application/json"}
ONE = {"answers": {"age": 66}}
LONG_BATCH = json.dumps({"patients": [{"age": 40 + number / 40} for number in range(1_000)]})
FHIR = '{"resourceType": "QuestionnaireResponse", "status": "completed", "item": [%s]}'
BODIES = {
    "2 MB of empty FHIR items": ("risk-assessment", FHIR % ",".join(["{}"] * 690_000)),
    "the most FHIR items allowed": ("risk-assessment", FHIR % ",".join(['{"linkId":"a"}'] * 9_900)),
    "2 MB of unknown options": ("batch", json.dumps(dict.fromkeys(range(160_000), 0))),
    "the most empty patients allowed": ("batch", json.dumps({"patients": [{}] * 199_000})),
    "2 MB of nested arrays": ("predict", "[" * 2_000_000),
}


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def measure(name: str, act: Callable[[], object], client: httpx.Client, pid: int) -> None:
    """The CPU time includes the health checks, which share the pages' event loop."""
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    cpu, memory, waits = cpu_seconds(pid), peak_megabytes(pid), [0.0]
    with ThreadPoolExecutor(1) as background:
        outcome = background.submit(act)
        while not outcome.done():
            waits.append(client.get("/_stcore/health").elapsed.total_seconds())
            time.sleep(0.05)
    print(
        f"{name}: {outcome.result()}; {cpu_seconds(pid) - cpu:.2f} s of CPU, "
        f"{peak_megabytes(pid) - memory:.0f} MB more, slowest health check {max(waits):.2f} s",
        flush=True,
    )


@contextmanager
def raw_post(client: httpx.Client, route: str, body: str, length: int) -> Iterator[None]:
    head = f"POST {MODEL}/{route} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n"
    with socket.create_connection((client.base_url.host, client.base_url.port or 80)) as connection:
        connection.sendall(f"{head}Content-Type: application/json\r\n\r\n{body}".encode())
        yield


def run(client: httpx.Client, pid: int) -> None:
    def post(route: str, body: str) -> str:
        reply = client.post(f"{MODEL}/{route}", content=body, headers=JSON)
        return f"{reply.status_code} in {reply.elapsed.total_seconds():.2f} s"

    def short_batch() -> str:
        return post("batch", json.dumps({"patients": [ONE["answers"]]}))

    def after_stalling() -> str:
        with ExitStack() as connections:
            for _ in range(200):
                connections.enter_context(raw_post(client, "predict", "{", 100))
            time.sleep(1)
            return post("predict", json.dumps(ONE))

    def beside_long_batches() -> str:
        with ExitStack() as connections:
            for _ in range(3):
                connections.enter_context(raw_post(client, "batch", LONG_BATCH, len(LONG_BATCH)))
            time.sleep(0.3)
            return short_batch()

    def after_leaving() -> str:
        with raw_post(client, "batch", LONG_BATCH, len(LONG_BATCH)):
            time.sleep(0.3)
        status = short_batch()
        time.sleep(2)
        return status

    short_batch()
    acts: dict[str, Callable[[], str]] = {
        "the last of 100 predictions": lambda: [
            post("predict", json.dumps(ONE)) for _ in range(100)
        ][-1],
        "a batch of 1,000 with ranges": partial(post, "batch", LONG_BATCH),
        "a short batch, after that batch is abandoned at 0.3 s": after_leaving,
        "a short batch, beside three such batches": beside_long_batches,
        "a prediction, beside 200 stalled uploads": after_stalling,
        **{name: partial(post, *request) for name, request in BODIES.items()},
    }
    for name, act in acts.items():
        # The rate's allowance refills meanwhile.
        time.sleep(3)
        measure(name, act, client, pid)


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        started(Path(folder) / "home", "clinrisk", "serve", "--port") as (address, server),
        httpx.Client(base_url=address, trust_env=False, timeout=300) as http,
    ):
        run(http, server.pid)
