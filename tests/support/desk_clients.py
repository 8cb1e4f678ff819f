"""A SAMP hub and clients in Python, which stand in for the viewers."""

import queue
import threading
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from pyvo import samp

from vo_agn.viewers.samp.hub import without_internet

LOAD = "table.load.votable"
OK = {"samp.status": "samp.ok", "samp.result": {}}
PATIENCE_S = 60


def error(text):
    return {"samp.status": "samp.error", "samp.error": {"samp.errortxt": text}}


def path_of(url):
    return Path(url2pathname(urlsplit(url).path))


class Client:
    """Subscribes to the keys of `answers`, each a reply, None for silence, or a function."""

    def __init__(self, name, answers):
        self.log = []
        self._unread = {mtype: queue.Queue() for mtype in answers}
        self._answers = answers
        with without_internet():
            self.samp = samp.SAMPIntegratedClient(name=name, addr="127.0.0.1")
            self.samp.connect(pool_size=4)
        for mtype in answers:
            self.samp.client.bind_receive_message(mtype, self._receive, declare=False)
        self.samp.declare_subscriptions()

    def _receive(self, key, sender, call_id, mtype, params, extra):
        self.log.append((mtype, params))
        answer = self._answers[mtype]
        reply = answer(params) if callable(answer) else answer
        if reply and call_id:
            self.samp.reply(call_id, reply)
        self._unread[mtype].put(params)

    def received(self, mtype=LOAD):
        return [params for seen, params in self.log if seen == mtype]

    def next(self, mtype=LOAD):
        return self._unread[mtype].get(timeout=PATIENCE_S)

    def find(self, name, mtype):
        """Wait for a client of this name that takes `mtype`, and return its id."""
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            for client_id in self.samp.get_subscribed_clients(mtype):
                with suppress(samp.SAMPProxyError):
                    if self.samp.get_metadata(client_id).get("samp.name") == name:
                        return client_id
            time.sleep(0.05)
        raise AssertionError(f"no client {name} takes {mtype}")

    def ask(self, name, mtype, params):
        # Not call_and_wait: pyvo's hub loses a reply to that if it comes very quickly.
        replies, tag = queue.Queue(), uuid.uuid4().hex
        self.samp.bind_receive_response(tag, lambda *arguments: replies.put(arguments[-1]))
        self.samp.call(self.find(name, mtype), tag, {"samp.mtype": mtype, "samp.params": params})
        return replies.get(timeout=PATIENCE_S)

    def close(self):
        with suppress(OSError, samp.SAMPProxyError):
            self.samp.disconnect()


@contextmanager
def clients():
    """Give a function that makes clients, all of which leave at the end."""
    with ExitStack() as stack:

        def join(name, answers=None):
            client = Client(name, {LOAD: OK} if answers is None else answers)
            stack.callback(client.close)
            return client

        yield join


@contextmanager
def running_hub():
    with without_internet():
        hub = samp.SAMPHubServer(addr="127.0.0.1", web_profile=False, pool_size=4)
    hub.start()
    try:
        yield hub
    finally:
        hub.stop()


@contextmanager
def listening(**options):
    """Run vo_agn's listener, and give a function that returns the next line that it says."""
    from vo_agn.viewers.samp.listener import listen

    stop, lines = threading.Event(), queue.Queue()
    thread = threading.Thread(target=listen, kwargs={"stop": stop, "say": lines.put, **options})
    thread.start()
    try:
        assert lines.get(timeout=PATIENCE_S).startswith("Listening")
        yield partial(lines.get, timeout=PATIENCE_S)
    finally:
        stop.set()
        thread.join()
