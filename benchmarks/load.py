"""Twenty clinicians at once on `heart`, while a training job runs.

Each speaks the app's own WebSocket protocol, since twenty browsers would leave it no processor.
Every gauge is checked against that clinician's own answers.
"""

import asyncio
import os
import re
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect
from websockets.typing import Subprotocol

import clinrisk
from clinrisk.base.errors import ignore
from clinrisk.jobs.supervisor import keep_running
from clinrisk.ui.text import plain
from clinrisk.workspace import queue
from tests.browser.server import serving
from tests.jobs.running import submit, wait_for
from tests.planted import planted_table

CLINICIANS = 20
ASSESSMENTS = 1_000
SECONDS_BETWEEN_ANSWERS = (2, 6)
HEART = clinrisk.load("heart")
CHOICES = {
    plain(HEART.layout.items[i].question.text): HEART.layout.items[i] for i in HEART.layout.choices
}
DIAL_VALUE = re.compile(r'class="gauge[^>]*data-value="([^"]+)"')


def is_last(reply: ForwardMsg) -> bool:
    interrupted = reply.script_finished == ForwardMsg.FINISHED_EARLY_FOR_RERUN
    return reply.HasField("script_finished") and not interrupted


async def rerun(
    socket: ClientConnection, widget: str = "", fragment: str = "", answer: str = ""
) -> tuple[float, Any, dict[str, Any]]:
    """Send one answer. Returns the seconds to the gauge, its risk, and the redrawn questions."""
    message, start = BackMsg(), time.perf_counter()
    message.rerun_script.query_string = "model=heart"
    message.rerun_script.fragment_id = fragment
    if widget:
        message.rerun_script.widget_states.widgets.add(id=widget).string_array_value.data.append(
            answer
        )
    await socket.send(message.SerializeToString())
    seconds, risk, groups = np.nan, None, {}
    while not is_last(reply := ForwardMsg.FromString(await socket.recv(decode=False))):
        element = reply.delta.new_element
        assert not element.HasField("exception") and element.alert.format != element.alert.ERROR, (
            element
        )
        # The dial is sent twice, and its number is in the first.
        if risk is None and (dial := DIAL_VALUE.search(element.markdown.body)):
            seconds, risk = time.perf_counter() - start, float(dial[1])
        if element.button_group.label in CHOICES:
            groups[element.button_group.label] = element.button_group, reply.delta.fragment_id
    return seconds, risk, groups


async def clinician(address: str, seed: int, found: list[dict[str, Any]]) -> None:
    rng, url = np.random.default_rng(seed), f"{address.replace('http', 'ws')}/_stcore/stream"
    await asyncio.sleep(seed / 2)
    async with connect(
        url, subprotocols=[Subprotocol("streamlit")], proxy=None, max_size=None
    ) as socket:
        _, risk, groups = await rerun(socket)
        assert risk is None, "a new tab showed someone's result"
        answers: dict[str, str] = {}
        while len(found) < ASSESSMENTS:
            await asyncio.sleep(rng.uniform(*SECONDS_BETWEEN_ANSWERS))
            group, fragment = groups[rng.choice(list(groups))]
            item = CHOICES[group.label]
            # The same answer again would change nothing, so the app would draw no gauge.
            chosen = answers.get(item.column)
            level = rng.choice([i for i, each in enumerate(item.categories) if each != chosen])
            answers[item.column] = item.categories[level]
            answer = group.options[level].content
            seconds, risk, redrawn = await rerun(socket, group.id, fragment, answer)
            groups |= redrawn
            found.append({"seconds": seconds, "shown": risk, "MB": server_megabytes(), **answers})


def server_megabytes() -> float:
    children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    (server,) = (pid for pid in children if "ui.server" in Path(f"/proc/{pid}/cmdline").read_text())
    return (
        int(Path(f"/proc/{server}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6
    )


async def clinic(address: str) -> pd.DataFrame:
    found: list[dict[str, Any]] = []
    await asyncio.gather(*(clinician(address, seed, found) for seed in range(CLINICIANS)))
    return pd.DataFrame(found)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CLINRISK_HOME"] = str(home := Path(folder) / "home")
        job = submit(planted_table(50_000, 0), {"epochs": 10_000, "early_stopping": False})
        keep_running()
        try:
            with serving(home) as url:
                wait_for(job, lambda job: job.progress)
                log = asyncio.run(clinic(url))
            assert queue.active_jobs(), "the training job stopped early"
        finally:
            queue.cancel_job(job, "the benchmark")
            time.sleep(2)
    wrong = (HEART.predict(log, notify=ignore)["risk"] - log["shown"]).abs().fillna(1) > 1e-5
    print(f"{len(log):,} assessments, no errors, {wrong.sum()} results that weren't the user's own")
    print(
        f"gauge: median {log['seconds'].median():.2f} s, 95% {log['seconds'].quantile(0.95):.2f} s"
    )
    print("server's MB after each 200:", log["MB"][199::200].round().tolist())
