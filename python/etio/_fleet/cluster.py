"""The connection to Dask: a scheduler that the user names, or one on this machine."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path

import dask.config
from distributed import Client, LocalCluster

from .news import Fatal, tell
from .plan import Plan

_LOOPBACK = "127.0.0.1"
_ANY_PORT = f"{_LOOPBACK}:0"
_LOCAL_SETTINGS = {
    # Dask always opens its HTTP ports. They are to serve nothing.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # A worker only waits for a child, and should leave the core to it.
    "distributed.admin.tick.interval": "500ms",
    "distributed.worker.profile.enabled": False,
}


@contextlib.contextmanager
def connected(plan: Plan, scratch: Path) -> Iterator[Client]:
    if plan.scheduler:
        tell(stage="Calling the scheduler")
        try:
            client = Client(plan.scheduler)
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            raise Fatal(f"cannot reach the scheduler {plan.scheduler}: {error}") from None
        with client:
            yield client
        return
    tell(stage="Starting the workers")
    dask.config.set(_LOCAL_SETTINGS, temporary_directory=str(scratch))
    cluster = LocalCluster(
        n_workers=plan.workers,
        threads_per_worker=1,
        processes=True,
        memory_limit=0,
        host=_LOOPBACK,
        scheduler_port=0,
        dashboard_address=_ANY_PORT,
        worker_dashboard_address=_ANY_PORT,
        scheduler_kwargs={"dashboard": False},
        # With keys made for this run, the machine's other users cannot run code through it.
        security=True,
        protocol="tls://",
        silence_logs=logging.WARNING,
    )
    # The command ends the whole process group, which is quicker than Dask's own goodbye.
    yield Client(cluster)
