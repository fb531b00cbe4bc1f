"""Connects to the Dask scheduler that the user names, or starts one on this machine."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path

import dask.config
from distributed import Client, LocalCluster

from .messages import FatalError, send
from .plan import Plan

_LOOPBACK = "127.0.0.1"
_ANY_PORT = f"{_LOOPBACK}:0"
_LOCAL_SETTINGS = {
    # Dask always opens its HTTP ports. Without routes, they expose nothing.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # A worker mostly waits for a child process, so it should use as little CPU as possible.
    "distributed.admin.tick.interval": "500ms",
    "distributed.worker.profile.enabled": False,
}


@contextlib.contextmanager
def connected(plan: Plan, scratch: Path) -> Iterator[Client]:
    if plan.scheduler:
        send(stage="Connecting to the scheduler")
        try:
            client = Client(plan.scheduler)
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            raise FatalError(f"cannot reach the scheduler {plan.scheduler}: {error}") from None
        with client:
            yield client
        return
    send(stage="Starting the workers")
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
        # Dask generates TLS keys for this run, so other users cannot run code on the cluster.
        security=True,
        protocol="tls://",
        silence_logs=logging.WARNING,
    )
    # The cluster is not closed. The Rust command kills the whole process group, which is faster
    # than Dask's own shutdown.
    yield Client(cluster)
