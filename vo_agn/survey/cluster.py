"""Run tasks on Dask, on this machine or on a scheduler of the user's."""

import logging
import os
import pickle
import queue
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import Client, KilledWorker, LocalCluster, WorkerPlugin, get_worker
from distributed.comm import CommClosedError
from distributed.system import MEMORY_LIMIT

from vo_agn import config, progress
from vo_agn.exceptions import InputError, ServiceError
from vo_agn.version import __version__

CONNECT_TIMEOUT_S = 15
BYTES_PER_WORKER = 1_500_000_000

_LOOPBACK = "127.0.0.1"
# Ctrl-C reaches every process of the terminal. The main one stops the workers in good order.
_IGNORE_INTERRUPTS = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"
# Dask has glibc hand every freed array back to the system, and faulting it in again is slow.
_ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": 2**30, "MALLOC_MMAP_THRESHOLD_": 2**25}
_LOCAL_SETTINGS = {
    "distributed.worker.profile.enabled": False,
    **{f"distributed.nanny.pre-spawn-environ.{name}": size for name, size in _ALLOCATOR.items()},
}


@contextmanager
def _environment_restored() -> Iterator[None]:
    # Dask sets its workers' variables in this process too.
    before = set(os.environ)
    try:
        yield
    finally:
        for name in set(os.environ) - before:
            del os.environ[name]


def _local_cluster(workers: int | None, scratch: str) -> LocalCluster:
    # The scheduler listens for HTTP even without a dashboard, on every interface unless told.
    return LocalCluster(
        n_workers=workers or max(1, min(CPU_COUNT, MEMORY_LIMIT // BYTES_PER_WORKER)),
        threads_per_worker=1,
        host=_LOOPBACK,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
        memory_limit=0,
        preload=[_IGNORE_INTERRUPTS],
        local_directory=scratch,
        silence_logs=logging.CRITICAL,
    )


@contextmanager
def connect(scheduler: Any, workers: int | None) -> Iterator[Client]:
    """Give a Dask client: the user's own, one for an address, or one for a new local cluster."""
    if isinstance(scheduler, Client):
        yield scheduler
        return
    with ExitStack() as stack:
        if scheduler is None:
            stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
            stack.enter_context(_environment_restored())
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="vo_agn_dask_"))
            scheduler = stack.enter_context(_local_cluster(workers, scratch))
        try:
            client = Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        except OSError as error:
            raise ServiceError(f"Cannot reach the Dask scheduler at {scheduler}.") from error
        except ValueError as error:
            raise InputError(f"{scheduler!r} is not the address of a Dask scheduler.") from error
        yield stack.enter_context(client)


class _Work(WorkerPlugin):
    """What all tasks of a step share. Dask hands it to every worker, new ones too."""

    def __init__(self, work: Callable[..., None]) -> None:
        self._pickled = pickle.dumps(work)

    @cached_property
    def work(self) -> Callable[..., None]:
        # Not unpickled before a task has checked the worker's version.
        return pickle.loads(self._pickled)


def _hand_out(client: Client, work: _Work, name: str) -> None:
    try:
        client.register_plugin(work, name=name)
    except Exception as error:  # Dask passes a remote failure on as a bare Exception
        raise ServiceError(
            f"The Dask cluster cannot take the work ({error}). Is vo_agn installed on all of it?"
        ) from error


def _run_task(version: str, folder: Path, name: str, job: bytes) -> None:
    if version != __version__:
        raise InputError(f"A Dask worker has vo_agn {__version__}, and this machine {version}.")
    if not folder.is_dir():
        raise InputError(f"A Dask worker cannot see {folder}: the output folder must be shared.")
    get_worker().plugins[name].work(*pickle.loads(job))


def _as_finished(client: Client, futures: list[Any]) -> Iterator[Any]:
    """Yield each future as it ends. Dask's own way waits for ever if there are no workers."""
    finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
    for future in futures:
        future.add_done_callback(finished.put)
    remaining, had_workers = len(futures), True
    while remaining:
        try:
            yield finished.get(timeout=config.timeout_s() / 2)
            remaining, had_workers = remaining - 1, True
        except queue.Empty:
            has_workers = bool(client.nthreads())
            if not (has_workers or had_workers):
                raise ServiceError(
                    "The Dask scheduler has no workers. Start some; the same command resumes the "
                    "survey. To wait longer for them, raise conf.timeout (VO_AGN_TIMEOUT)."
                ) from None
            had_workers = has_workers


def run_tasks(
    client: Client,
    folder: Path,
    title: str,
    work: Callable[..., None],
    jobs: Sequence[tuple[Any, ...]],
    n_done: int = 0,
) -> None:
    """Call ``work(*job)`` for each job on a worker that sees `folder`, and raise the first failure.

    Dask gives the tasks of a worker that dies to another, so `work` must be safe to repeat.
    """
    if not jobs:
        return
    name, futures = f"vo_agn-{os.urandom(8).hex()}", []
    try:
        _hand_out(client, _Work(work), name)
        for number, job in enumerate(jobs):
            # Pickled here, or Dask would search every list and record in it for tasks.
            arguments = (__version__, folder, name, pickle.dumps(job))
            futures.append(client.submit(_run_task, *arguments, priority=-number))
        with progress.task(title, total=n_done + len(jobs)) as advance:
            advance(n_done)
            for future in _as_finished(client, futures):
                future.result()
                advance()
    except KilledWorker as error:
        raise ServiceError(
            "Several Dask workers died on one task, perhaps for lack of memory. "
            "The same command resumes the survey."
        ) from error
    except (CancelledError, CommClosedError) as error:
        raise ServiceError(
            "The Dask scheduler went away. The same command resumes the survey."
        ) from error
    finally:
        for future in futures:
            future.release()
        if client.status == "running":
            with suppress(OSError, LookupError, ValueError):
                client.unregister_worker_plugin(name)
