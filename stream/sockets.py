"""ZeroMQ sockets on TCP that are encrypted with CURVE and admit known keys only."""

from pathlib import Path

import msgspec
import zmq
from zmq.utils import z85

from ..spectra.errors import SpectideError
from ..spectra.files import replacing

Socket = zmq.Socket[bytes]
Context = zmq.Context[Socket]
MOST_CALLERS = 64  # at a time, so that a crowd of them holds nothing else up


class Ticket(msgspec.Struct, frozen=True):
    """What a peer needs in order to connect. It is a secret."""

    address: str
    server_key: str
    public_key: str
    secret_key: str


class ServerKeys(msgspec.Struct, frozen=True):
    public_key: str
    secret_key: str
    admitted: tuple[str, ...] = ()  # public keys


class Listener:
    """A bound socket. Its owner calls `answer_callers` whenever `gate` can be read.

    The gate speaks ZAP (https://rfc.zeromq.org/spec/27/). pyzmq's own authenticator would need
    a thread and an asyncio loop for each listener, and a selector loop on Windows.
    """

    def __init__(
        self,
        socket_type: int,
        address: str = "tcp://127.0.0.1:*",
        keys: ServerKeys | None = None,
        options: dict[int, int] | None = None,
    ) -> None:
        keys = keys or ServerKeys(*new_keys())
        self._context: Context = zmq.Context()
        self._admitted = {z85.decode(key) for key in keys.admitted}
        self._public_key = keys.public_key
        self.gate = self._context.socket(zmq.REP)
        self.gate.bind("inproc://zeromq.zap.01")
        self.socket = self._context.socket(socket_type)
        self.socket.curve_secretkey = keys.secret_key.encode()
        self.socket.curve_server = True
        self.socket.ipv6 = "[" in address
        for option, value in (options or {}).items():
            self.socket.set(option, value)
        try:
            self.socket.bind(address)
        except zmq.ZMQError as error:
            self.close()
            raise SpectideError(
                f"Cannot listen on {address}: {zmq.strerror(error.errno or 0)}. "
                "Give an IP address of this machine and a free port to --listen."
            ) from error
        self.address = self.socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def admit(self) -> Ticket:
        public_key, secret_key = new_keys()
        self._admitted.add(z85.decode(public_key))
        return Ticket(self.address, self._public_key, public_key, secret_key)

    def answer_callers(self) -> None:
        for _ in range(MOST_CALLERS):
            if not self.gate.poll(0):
                return
            version, request, _, _, _, mechanism, *credentials = self.gate.recv_multipart()
            known = mechanism == b"CURVE" and credentials[0] in self._admitted
            self.gate.send_multipart([version, request, b"200" if known else b"400", b"", b"", b""])

    def close(self, linger_ms: int = 0) -> None:
        self._context.destroy(linger=linger_ms)


def connect(context: Context, socket_type: int, ticket: Ticket, name: bytes = b"") -> Socket:
    socket = context.socket(socket_type)
    if name:
        socket.routing_id = name
    socket.curve_serverkey = ticket.server_key.encode()
    socket.curve_publickey = ticket.public_key.encode()
    socket.curve_secretkey = ticket.secret_key.encode()
    socket.ipv6 = "[" in ticket.address
    socket.connect(ticket.address)
    return socket


def new_keys() -> tuple[str, str]:
    """Public and secret."""
    public_key, secret_key = zmq.curve_keypair()
    return public_key.decode(), secret_key.decode()


def write_secret(path: Path, secret: msgspec.Struct) -> None:
    """For its owner's eyes alone, on Linux and macOS."""
    with replacing(path) as draft:
        draft.touch(mode=0o600)
        draft.write_bytes(msgspec.json.encode(secret))
