"""How a job's processes are started. Windows is mocked, since no test has ever run there."""

import os
import signal
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from clinrisk.jobs import processes, supervisor
from clinrisk.workspace import queue
from tests.jobs.running import submit
from tests.planted import planted_table

# The values of Windows' process creation flags.
FLAGS = {
    "CREATE_NEW_PROCESS_GROUP": 0x200,
    "BELOW_NORMAL_PRIORITY_CLASS": 0x4000,
    "CREATE_BREAKAWAY_FROM_JOB": 0x1000000,
    "CREATE_NO_WINDOW": 0x8000000,
}
OWN_CONSOLE = {"CREATE_NO_WINDOW", "CREATE_NEW_PROCESS_GROUP"}


@pytest.fixture
def job():
    return submit(planted_table(50, seed=0))


@pytest.fixture
def windows_popen(job, monkeypatch):
    popen = MagicMock()
    monkeypatch.setattr(processes, "sys", SimpleNamespace(platform="win32", executable="python"))
    monkeypatch.setattr(subprocess, "Popen", popen)
    for name, value in FLAGS.items():
        monkeypatch.setattr(subprocess, name, value, raising=False)
    monkeypatch.delattr(signal, "SIGKILL", raising=False)
    return popen


def flags_of(popen):
    given = popen.call_args.kwargs.get("creationflags", 0)
    return {name for name, value in FLAGS.items() if given & value}


def test_on_windows_the_supervisor_leaves_the_console_and_the_job_object(windows_popen):
    supervisor.keep_running()
    assert flags_of(windows_popen) == OWN_CONSOLE | {"CREATE_BREAKAWAY_FROM_JOB"}


def test_on_windows_jobs_still_run_where_breaking_away_is_forbidden(windows_popen):
    windows_popen.side_effect = [PermissionError(13, "Access is denied"), MagicMock()]
    supervisor.keep_running()
    assert flags_of(windows_popen) == OWN_CONSOLE


def test_on_windows_a_worker_has_low_priority_and_its_crash_is_reported(windows_popen, job):
    windows_popen.return_value.__enter__.return_value.returncode = 3
    supervisor.supervise()
    assert flags_of(windows_popen) == {"BELOW_NORMAL_PRIORITY_CLASS"}
    assert "ended with status 3" in queue.get_job(job).error


@pytest.mark.skipif(sys.platform == "win32", reason="sessions are POSIX")
def test_a_detached_process_leads_a_session_of_its_own(tmp_path, monkeypatch):
    (tmp_path / "leader.py").write_text("import os; assert os.getsid(0) == os.getpid()")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert processes.start_detached("leader").wait(60) == 0
