"""A worker process. `WorkerPool` starts it, and writes a line of credentials to its input."""

import os
import sys
import threading

import msgspec
import zmq

from ..models.model import load_model
from .classifying import BlockClassifier
from .messages import Hello, Ready, UseModel, encode, to_worker
from .sockets import Ticket, connect

CREDIT = 2  # the next block is at hand while the last answer is being committed


def serve(ticket: Ticket, name: bytes) -> None:
    with zmq.Context() as context, connect(context, zmq.DEALER, ticket, name) as socket:
        socket.linger = 0
        socket.send(encode(Hello(os.getpid())))
        while True:
            message = to_worker(socket.recv())
            if isinstance(message, UseModel):
                model = load_model(message.content, threads=1)
                classifier = BlockClassifier(model)
                socket.send(encode(Ready(model.digest, CREDIT)))
            else:
                socket.send(encode(classifier.answer(message)), copy=False)


def _end_with(coordinator: int) -> None:
    if sys.platform == "win32":  # where a read that waits on the input blocks loading a DLL
        import psutil

        try:
            psutil.Process(coordinator).wait()
        finally:
            os._exit(0)
    os.read(sys.stdin.fileno(), 1)  # the pipe closes however the coordinator ends
    os._exit(0)


def main() -> None:
    if line := sys.stdin.buffer.readline():
        ticket, name, coordinator = msgspec.json.decode(line, type=tuple[Ticket, bytes, int])
        threading.Thread(target=_end_with, args=[coordinator], daemon=True).start()
        serve(ticket, name)


if __name__ == "__main__":
    main()
