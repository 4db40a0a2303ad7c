"""A worker process. `WorkerProcess` starts it, and writes a line of credentials to its input."""

import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing
from hashlib import sha256
from importlib import import_module

import msgspec
import numpy as np
import zmq

from ...models.model import Model, load_model
from ...spectra.errors import SpectideError
from ..messages import Hello, Message, Ready, ToWorker, UseModel, Work, encode, to_worker
from ..remote.link import FetchedFiles, Link
from ..sockets import Ticket, connect
from .classifying import BlockClassifier, Files

CREDIT = 2  # the next block is at hand while the last answer is being committed
REJOIN_AFTER, RETRY_MODEL_AFTER = 0.3, 10.0  # seconds
TIMED_FOR = 0.02  # seconds of processor time, which Windows counts in steps of 16 ms


def serve(receive: Callable[[], ToWorker], send: Callable[[Message], None], files: Files) -> None:
    classifier = BlockClassifier(None, files)
    while True:
        message = receive()
        if isinstance(message, UseModel):
            model = _prepare(message)
            classifier = BlockClassifier(model, files)
            send(Ready(message.digest, CREDIT, probe_rate(model) if model else None))
        elif isinstance(message, Work):
            send(classifier.answer(message))


def serve_here(ticket: Ticket, name: bytes) -> None:
    with zmq.Context() as context, connect(context, zmq.DEALER, ticket, name) as socket:
        socket.linger = 0

        def send(message: Message) -> None:
            socket.send(encode(message), copy=False)

        send(Hello(os.getpid()))
        serve(lambda: to_worker(socket.recv()), send, Files())


def serve_afar(ticket: Ticket) -> None:
    """For whichever run listens at the address, now or later."""
    told = ""
    while True:
        with closing(Link(ticket)) as link:
            try:
                serve(link.receive, link.send, FetchedFiles(link))
            except (ConnectionError, SpectideError) as error:
                pause = REJOIN_AFTER if isinstance(error, ConnectionError) else RETRY_MODEL_AFTER
                if str(error) != told:
                    told = str(error)
                    print(f"{ticket.address}: {told}", file=sys.stderr, flush=True)
        time.sleep(pause)


def _prepare(order: UseModel) -> Model | None:
    if order.wells:
        for module in (
            "...spectra.reading",
            "...spectra.formats.agilent",
            "...spectra.formats.opus",
        ):
            import_module(module, __package__)
    if not order.digest:
        return None
    if sha256(order.content).hexdigest() != order.digest:
        raise SpectideError("The model that came does not match its digest.")
    return load_model(order.content, threads=1)


def probe_rate(model: Model) -> float:
    """Spectra a second, on growing batches of the model's own probes."""
    probes = np.frombuffer(model.card.probes.spectra, "<f4").reshape(-1, len(model.axis))
    binding = model.bind(model.axis, model.card.kind, model.card.axis.unit)
    binding.predict(probes[:1, binding.bands])  # what happens only once is not to be timed
    for count in (4, 32, 256):
        batch = np.resize(probes[: max(1, len(probes) - 2)], (count, len(model.axis)))
        began = time.process_time()
        binding.predict(batch[:, binding.bands])
        if (seconds := time.process_time() - began) > TIMED_FOR:
            break
    return count / max(seconds, 1e-6)


def _end_with(parent: int) -> None:
    if sys.platform == "win32":  # where a read that waits on the input blocks loading a DLL
        import psutil

        try:
            psutil.Process(parent).wait()
        finally:
            os._exit(0)
    os.read(sys.stdin.fileno(), 1)  # the pipe closes however the parent ends
    os._exit(0)


def main() -> None:
    if line := sys.stdin.buffer.readline():
        ticket, name, parent = msgspec.json.decode(line, type=tuple[Ticket, bytes, int])
        threading.Thread(target=_end_with, args=[parent], daemon=True).start()
        if name:
            serve_here(ticket, name)
        else:
            serve_afar(ticket)
