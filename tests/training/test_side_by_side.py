import multiprocessing
import os
import signal
import subprocess
import sys
import time

import pytest

from clinrisk import ClinriskError
from clinrisk.base.files import APP_FOLDER
from clinrisk.base.progress import Progress, silent
from clinrisk.training.side_by_side import side_by_side

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def python(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.check_output(command, cwd=APP_FOLDER, text=True, timeout=300)


@pytest.mark.parametrize(("processes", "used"), [(1, 1), (2, 2), (3, 3), (8, 5)])
def test_results_keep_their_order_and_progress_only_rises(processes, used):
    def task(index):
        def run(report):
            report(Progress(0.0))
            report(Progress(1.0))
            return index, os.getpid()

        return run

    reports = []
    results = side_by_side([task(index) for index in range(5)], processes, reports.append)
    order, makers = zip(*results, strict=True)
    assert order == (0, 1, 2, 3, 4)
    assert len(set(makers)) == used and makers[-1] == os.getpid()
    done = [progress.done for progress in reports]
    assert done == sorted(done) and (done[0], done[-1]) == (0, 1)


def test_an_error_in_a_child_reaches_the_caller(capfd):
    def refuse(report):
        raise ClinriskError("Training diverged")

    with pytest.raises(ClinriskError, match="diverged"):
        side_by_side([refuse, lambda report: 1], 2, silent)
    assert capfd.readouterr().err == ""


def test_the_work_of_a_killed_child_is_done_again():
    parent = os.getpid()

    def fragile(report):
        if os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return "done"

    assert side_by_side([fragile] * 2, 2, silent) == ["done", "done"]


def test_the_work_is_done_where_no_process_can_be_started(monkeypatch):
    def refuse():
        raise BlockingIOError("Resource temporarily unavailable")

    monkeypatch.setattr(os, "fork", refuse)
    assert side_by_side([lambda report: os.getpid()] * 2, 2, silent) == [os.getpid()] * 2


def test_an_interruption_leaves_no_child():
    def interrupt(report):
        raise KeyboardInterrupt

    before = set(multiprocessing.active_children())
    with pytest.raises(KeyboardInterrupt):
        side_by_side([lambda report: time.sleep(600), interrupt], 2, silent)
    assert set(multiprocessing.active_children()) <= before


def test_a_child_stops_when_its_parent_is_killed():
    # The output ends only once the child, which holds it open too, has gone.
    code = """
import os, time
from clinrisk.training.side_by_side import side_by_side

def slow(report):
    for _ in range(600):
        report(None)
        time.sleep(0.1)
    print("outlived its parent")

side_by_side([slow, lambda report: os._exit(0)], 2, print)
"""
    assert python(code) == ""


def test_training_forks_only_without_other_threads_and_gives_the_same_file(tmp_path):
    code = """
import os, sys, threading, torch, clinrisk
from tests.planted import SCHEMA, planted_table

forks = []
os.register_at_fork(before=lambda: forks.append(1))
# A child hangs if it asks for threads that its parent has used.
torch.set_num_threads(2)
torch.ones(500, 500) @ torch.ones(500, 500)
for name in ("forked", "in turn"):
    table = planted_table(600, seed=0)
    model = clinrisk.train(table, schema=SCHEMA, device="cpu", members=2, epochs=2)
    model.save(f"{sys.argv[1]}/{name}")
    print(len(forks))
    forks.clear()
    threading.Thread(target=threading.Event().wait, daemon=True).start()
"""
    assert python(code, tmp_path).split() == ["1", "0"]
    assert (tmp_path / "forked").read_bytes() == (tmp_path / "in turn").read_bytes()
