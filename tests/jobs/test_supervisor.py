import os
import signal
import subprocess
import sys
import threading

import pytest

from clinrisk import ClinriskError
from clinrisk.jobs import supervisor, worker
from clinrisk.workspace import queue
from tests.jobs.running import submit, wait_for, work_here
from tests.planted import planted_table

pytestmark = pytest.mark.slow

TABLE = planted_table(300, seed=0)
ENDLESS = {"epochs": 10_000, "learning_rate": 1e-7}


def test_jobs_queue_and_a_cancelled_one_makes_way():
    first, second = submit(TABLE, ENDLESS), submit(TABLE)
    supervisor.keep_running()
    wait_for(first, lambda job: job.progress.get("curve"))
    assert queue.get_job(second).state == "queued"
    queue.cancel_job(first, "admin")
    assert wait_for(second, lambda job: not job.is_active).state == "done"
    assert queue.get_job(first).state == "cancelled"


@pytest.mark.skipif(os.name != "posix", reason="uses signals")
def test_a_killed_job_is_shown_as_failed_with_the_reason(monkeypatch):
    started, popen = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: started.append(popen(*a, **k)) or started[-1]
    )
    job = submit(TABLE, ENDLESS)
    thread = threading.Thread(target=supervisor.supervise)
    thread.start()
    wait_for(job, lambda _: started)
    started[0].send_signal(signal.SIGKILL)
    thread.join()
    assert (queue.get_job(job).state, "was killed" in queue.get_job(job).error) == ("failed", True)


def test_a_job_left_running_by_a_restart_is_shown_as_interrupted():
    job = submit(TABLE)
    queue.start_job(job)
    supervisor.keep_running()
    assert wait_for(job, lambda job: not job.is_active).error == supervisor.INTERRUPTED


def test_a_full_disk_is_named_once_there_is_room_to_say_so(monkeypatch):
    job, update, refusals = submit(TABLE), queue._update, []
    queue.start_job(job)

    def on_a_full_disk(*arguments, **values):
        # The worker's progress and its failure, and then the supervisor's first try.
        if len(refusals) < 3:
            refusals.append(values)
            raise ClinriskError("database or disk is full")
        return update(*arguments, **values)

    monkeypatch.setattr(queue, "_update", on_a_full_disk)
    with pytest.raises(SystemExit) as ending:
        worker.work(job)
    command = [sys.executable, "-c", f"raise SystemExit({ending.value.code})"]
    monkeypatch.setattr(supervisor, "start_worker", lambda *_: subprocess.Popen(command))
    supervisor._watch(job)
    assert len(refusals) == 3 and "disk is full" in queue.get_job(job).error


def test_an_unexpected_error_leaves_no_cell_in_the_workspace_or_the_output(monkeypatch, capsys):
    def quoting_a_cell(job, report):
        raise KeyError(TABLE.columns[0].upper() + "-4471")

    monkeypatch.setattr("clinrisk.jobs.train.run", quoting_a_cell)
    error, output = work_here(submit(TABLE)).error, capsys.readouterr().err
    assert "KeyError" in error and "quoting_a_cell" in output
    assert f"{TABLE.columns[0].upper()}-4471" not in error + output
