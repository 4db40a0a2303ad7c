"""ZeroMQ sockets on loopback TCP that are encrypted with CURVE and admit known keys only."""

import msgspec
import zmq
from zmq.utils import z85

Socket = zmq.Socket[bytes]
Context = zmq.Context[Socket]


class Ticket(msgspec.Struct, frozen=True):
    """What a peer needs in order to connect. It is a secret."""

    address: str
    server_key: str
    public_key: str
    secret_key: str


class Listener:
    """A bound socket. Its owner calls `answer_callers` whenever `gate` can be read.

    The gate speaks ZAP (https://rfc.zeromq.org/spec/27/). pyzmq's own authenticator would need
    a thread and an asyncio loop for each listener, and a selector loop on Windows.
    """

    def __init__(self, socket_type: int) -> None:
        self._context: Context = zmq.Context()
        self._admitted: set[bytes] = set()
        self.gate = self._context.socket(zmq.REP)
        self.gate.bind("inproc://zeromq.zap.01")
        self._public_key, secret_key = zmq.curve_keypair()
        self.socket = self._context.socket(socket_type)
        self.socket.curve_secretkey = secret_key
        self.socket.curve_server = True
        self._address = f"tcp://127.0.0.1:{self.socket.bind_to_random_port('tcp://127.0.0.1')}"

    def admit(self) -> Ticket:
        public_key, secret_key = zmq.curve_keypair()
        self._admitted.add(z85.decode(public_key))
        keys = (self._public_key, public_key, secret_key)
        return Ticket(self._address, *(key.decode() for key in keys))

    def answer_callers(self) -> None:
        while self.gate.poll(0):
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
    socket.connect(ticket.address)
    return socket
