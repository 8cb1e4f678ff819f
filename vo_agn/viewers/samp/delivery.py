"""Hand a table to viewers, once each, and find out whether they hold it."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import TypeVar

from vo_agn.exceptions import ServiceError
from vo_agn.viewers.samp import aladin
from vo_agn.viewers.samp.connection import HIGHLIGHT, LOAD, Connection, Peer, Reply, samp_text
from vo_agn.viewers.samp.hub import POLL_S
from vo_agn.viewers.samp.outbox import Parcel

LOADED, REFUSED, UNCONFIRMED = "loaded", "refused", "unconfirmed"
BASE_TIMEOUT_S = 10.0
# About as fast as Aladin reads on a busy machine, so that a large table is given longer.
_BYTES_PER_S = 1e6
_PROBE_AFTER_S = 1.0
_PROBE_PATIENCE_S = 2.0

T = TypeVar("T")


class Outcomes(dict[str, str]):
    """``{client name: "loaded" | "refused" | "unconfirmed"}``.

    Attributes
    ----------
    reasons : dict
        For each client that is not ``loaded``, why.
    """

    def __init__(self, results: Iterable[tuple[str, tuple[str, str]]] = ()) -> None:
        pairs = dict(results)
        super().__init__({name: outcome for name, (outcome, _) in pairs.items()})
        self.reasons = {name: reason for name, (_, reason) in pairs.items() if reason}


def describe(outcomes: Mapping[str, str], separator: str) -> str:
    """Put each client's outcome into words, with its reason."""
    reasons = getattr(outcomes, "reasons", {})
    return separator.join(
        f"{name}: {outcome}" + (f" ({reasons[name]})" if name in reasons else "")
        for name, outcome in outcomes.items()
    )


def _chosen(peers: list[Peer], names: Sequence[str] | None) -> list[Peer]:
    able = [peer for peer in peers if peer.takes(LOAD)]
    if names is None:
        # A listening vo_agn is no viewer: it gets a table only when asked for by name.
        if viewers := [peer for peer in able if not peer.is_vo_agn]:
            return viewers
        raise ServiceError(
            "A SAMP hub is running, but no program on it takes tables. Start TOPCAT or Aladin."
        )
    aliases = {peer: {peer.name.casefold(), peer.label.casefold()} for peer in able}
    for name in names:
        if not any(name.casefold() in known for known in aliases.values()):
            present = ", ".join(peer.label for peer in able) or "none"
            raise ServiceError(
                f"No SAMP client named {name!r} takes tables. Those that do: {present}."
            )
    return [peer for peer in able if aliases[peer] & {name.casefold() for name in names}]


def recipients(connection: Connection, names: Sequence[str] | None, deadline: float) -> list[Peer]:
    """Return the named clients, or all viewers, as soon as they are there."""
    while True:
        peers = connection.peers()
        try:
            return _chosen(peers, names)
        except ServiceError:
            if time.monotonic() >= deadline:
                raise
        time.sleep(POLL_S)


def for_each(peers: Sequence[Peer], work: Callable[[Peer], T]) -> list[T]:
    """Work with all clients at once, so that a slow one does not hold up the others."""
    pool = ThreadPoolExecutor(max(len(peers), 1))
    try:
        return list(pool.map(work, peers))
    finally:
        pool.shutdown(wait=False)


def _hand_over(
    connection: Connection, peer: Peer, parcel: Parcel, timeout: float
) -> tuple[str, str]:
    deadline = time.monotonic() + timeout

    def time_left() -> float:
        return 0 if connection.closed.done() else deadline - time.monotonic()

    def await_any(futures: list[Future[Reply]], limit: float) -> None:
        # Ctrl-C closes the connection, and must not leave this thread waiting.
        wait([*futures, connection.closed], max(0, min(limit, time_left())), FIRST_COMPLETED)

    if peer.takes(aladin.SCRIPT):
        await_any([connection.call(peer, aladin.SCRIPT, aladin.READY_CHECK)], timeout / 2)
    load = connection.call(peer, LOAD, {**parcel.reference, "name": samp_text(parcel.name)})
    # A client can highlight a row only of a table that it holds. That test is needed both ways:
    # Aladin never replies about its first table, and TOPCAT replies before it knows the table's id.
    # It has to be the last row, since Aladin shows the first while it is still reading.
    last_row = {**parcel.reference, "row": str(len(parcel.table) - 1)}
    can_probe = peer.takes(HIGHLIGHT) and len(parcel.table) > 0
    await_any([load], _PROBE_AFTER_S if can_probe else timeout)
    denial = ""
    while time_left() > 0 and can_probe and not _is_refusal(load):
        acknowledged = load.done()
        probe = connection.call(peer, HIGHLIGHT, last_row)
        await_any([probe] if acknowledged else [probe, load], _PROBE_PATIENCE_S)
        if probe.done() and probe.result().ok and not _is_refusal(load):
            return LOADED, ""
        if probe.done():
            denial = probe.result().error
            time.sleep(POLL_S)
        elif acknowledged and not denial:
            break  # it does not answer such messages, so its word has to do
    if _is_refusal(load):
        return REFUSED, load.result().error
    if not load.done():
        return UNCONFIRMED, f"no answer within {timeout:.0f} s"
    if denial:
        return UNCONFIRMED, f"it accepted the table, but then did not know it: {denial}"
    return LOADED, ""


def _is_refusal(reply: Future[Reply]) -> bool:
    return reply.done() and not reply.result().ok


def deliver(
    connection: Connection, peers: Sequence[Peer], parcel: Parcel, timeout: float | None = None
) -> Outcomes:
    """Send the table to each client, and wait at most `timeout` seconds to hear how it went."""
    limit = timeout or BASE_TIMEOUT_S + parcel.path.stat().st_size / _BYTES_PER_S
    results = for_each(peers, lambda peer: _hand_over(connection, peer, parcel, limit))
    return Outcomes(zip((peer.label for peer in peers), results, strict=True))
