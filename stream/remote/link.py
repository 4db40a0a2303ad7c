"""A worker's connection to a run on another host, and the data that it fetches over it."""

import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path, PureWindowsPath
from queue import SimpleQueue
from tempfile import TemporaryDirectory

import msgspec
import zmq

from ...spectra.arrays import Float32
from ...spectra.block import WholeFile
from ...spectra.errors import SpectideError
from ..bell import Bell
from ..journal.records import Digest
from ..messages import (
    LARGEST,
    Beat,
    Chunk,
    Fetch,
    Fetched,
    Hello,
    Message,
    Refused,
    Rejoin,
    Reply,
    UseModel,
    Work,
    encode,
    to_worker,
)
from ..sockets import Socket, Ticket, connect
from ..workers.classifying import Files

BEAT_EVERY = 0.5
SILENCE = 20.0  # seconds after which the connection is made anew


class Link:
    """One stay with a run. A thread keeps it up while the worker computes.

    Once it is lost, whatever waits on it raises `ConnectionError`.
    """

    def __init__(self, ticket: Ticket) -> None:
        self._orders: SimpleQueue[UseModel | Work | None] = SimpleQueue()
        self._data: SimpleQueue[Chunk | Fetched | None] = SimpleQueue()
        self._outgoing: SimpleQueue[bytearray] = SimpleQueue()
        self._bell = Bell()
        self._lost = ""
        self.send(Hello(os.getpid(), socket.gethostname()))
        self._thread = threading.Thread(target=self._keep_up, args=[ticket], daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._lost = self._lost or "closed"
        self._bell.ring()
        self._thread.join()
        self._bell.close()

    def send(self, message: Message) -> None:
        frame = encode(message)
        if len(frame) > LARGEST and isinstance(message, Reply):
            reason = "Its result is too large to send between hosts. Use a local worker."
            frame = encode(Refused(message.task, reason))
        self._outgoing.put(frame)
        self._bell.ring()

    def receive(self) -> UseModel | Work:
        order = self._orders.get()
        if order is None or self._lost:
            raise ConnectionError(self._lost)
        return order

    def fetch(self, request: Fetch, write: Callable[[bytes], object]) -> Digest:
        self.send(request)
        trouble = None
        while isinstance(message := self._data.get(), Chunk):
            try:
                write(message.content)
            except OSError as error:  # the rest must not be taken for the next block's
                trouble = error
        if message is None:
            raise ConnectionError(self._lost)
        if trouble:
            raise trouble
        if message.digest is None:
            raise (OSError if message.may_pass else SpectideError)(message.fault)
        return message.digest

    def _keep_up(self, ticket: Ticket) -> None:
        try:
            with zmq.Context() as context, connect(context, zmq.DEALER, ticket) as peer:
                peer.linger = 0
                self._lost = self._relay(peer)
        except (SpectideError, msgspec.DecodeError, zmq.ZMQError) as error:
            self._lost = str(error)
        finally:
            self._orders.put(None)
            self._data.put(None)

    def _relay(self, peer: Socket) -> str:
        poller = zmq.Poller()
        poller.register(peer, zmq.POLLIN)
        poller.register(self._bell.fileno(), zmq.POLLIN)
        heard_at = beat_at = time.monotonic()
        while not self._lost:
            poller.poll(round(BEAT_EVERY * 1000))
            self._bell.hush()
            now = time.monotonic()
            if now - beat_at >= BEAT_EVERY:
                beat_at = now
                self._outgoing.put(encode(Beat()))
            while not self._outgoing.empty():
                # After a refused key there is no connection, and a send would wait for ever.
                with suppress(zmq.Again):
                    peer.send(self._outgoing.get(), zmq.NOBLOCK, copy=False)
            if peer.poll(0):
                heard_at, message = now, to_worker(peer.recv(copy=False).buffer)
                if isinstance(message, Rejoin):
                    return "The run asked this worker to join anew."
                if isinstance(message, Chunk | Fetched):
                    self._data.put(message)
                elif not isinstance(message, Beat):
                    self._orders.put(message)
            elif now - heard_at > SILENCE:
                return "No run answers. It may not have begun, or it may have other keys."
        return self._lost


class FetchedFiles(Files):
    """The coordinator checks that the files hold still while it reads them."""

    def __init__(self, link: Link) -> None:
        self._link = link

    def check(self, work: Work) -> None:
        pass

    def planes(self, work: Work, first_band: int, planes: Float32) -> Digest:
        received = BytesIO()
        request = Fetch(work.task, (first_band, first_band + len(planes)))
        digest = self._link.fetch(request, received.write)
        planes.data.cast("B")[:] = received.getbuffer()
        return digest

    @contextmanager
    def whole(self, work: Work, data: WholeFile) -> Iterator[tuple[WholeFile, Digest]]:
        """Copies keep their names, which readers go by, and last only as long as the work."""
        paths = [data.path, *(stamp.path for stamp in work.block.stamps[1:])]
        with TemporaryDirectory(prefix="spectide-") as folder:
            copies = [Path(folder, PureWindowsPath(path).name) for path in paths]
            digests = []
            for number, copy in enumerate(copies):
                with copy.open("xb") as file:
                    digests.append(self._link.fetch(Fetch(work.task, file=number), file.write))
            try:
                yield msgspec.structs.replace(data, path=str(copies[0])), digests[0]
            except SpectideError as error:
                raise type(error)(str(error).replace(str(copies[0]), data.path)) from error
