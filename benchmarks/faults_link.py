"""A proxy on loopback between a run and a remote worker, which can be cut, held and slowed."""

import socket
import threading
import time
from contextlib import suppress


class Proxy:
    def __init__(self) -> None:
        self.target: int | None = None  # the run's port; with none, callers are turned away
        self.delay = 0.0  # seconds, for each piece
        self.flowing = threading.Event()
        self.flowing.set()
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._server.getsockname()[1]
        self._ends: set[socket.socket] = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self) -> None:
        self.target = None
        for end in list(self._ends):
            _hang_up(end)

    def close(self) -> None:
        self.flowing.set()
        self.cut()
        _hang_up(self._server)
        self._server.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                caller, _ = self._server.accept()
                threading.Thread(target=self._serve, args=[caller], daemon=True).start()

    def _serve(self, caller: socket.socket) -> None:
        with caller, suppress(OSError):
            if port := self.target:
                with socket.create_connection(("127.0.0.1", port)) as run:
                    self._ends |= {caller, run}
                    back = threading.Thread(target=self._relay, args=[run, caller], daemon=True)
                    back.start()
                    self._relay(caller, run)
                    back.join()
                    self._ends -= {caller, run}

    def _relay(self, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while piece := source.recv(1 << 16):
                self.flowing.wait()
                time.sleep(self.delay)
                sink.sendall(piece)
        _hang_up(source)
        _hang_up(sink)


def _hang_up(end: socket.socket) -> None:
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
