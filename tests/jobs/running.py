import time

from clinrisk.jobs import worker
from clinrisk.workspace import queue
from clinrisk.workspace.datasets import Upload
from tests.planted import SCHEMA


def submit(table, settings=None, device="cpu", **schema):
    request = {
        "name": "planted",
        "schema": SCHEMA.changed(**schema).model_dump(mode="json"),
        "settings": settings or {"model": "logistic"},
        "device": device,
        "confirmations": [],
    }
    upload = Upload("table.csv", table.to_csv(index=False).encode())
    return queue.add_job("train", "a test", request, upload, "admin")


def work_here(job):
    """Do a job in this process, which is quicker than starting one."""
    queue.start_job(job)
    worker.work(job)
    return queue.get_job(job)


def wait_for(job, condition):
    for _ in range(1_800):
        if condition(current := queue.get_job(job)):
            return current
        time.sleep(0.1)
    raise AssertionError(f"Gave up waiting: {current}")
