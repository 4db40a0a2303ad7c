"""Workers that join over TCP, here on loopback: sound ones, cut off ones and faulty ones."""

import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd
import pytest
import zmq
from msgspec.structs import replace

import spectide
from spectide import SpectideError
from spectide.acquisition.watching import file_blocks
from spectide.spectra.block import Block
from spectide.stream import messages
from spectide.stream.remote.keys import endpoint, make_keys, worker_ticket
from spectide.stream.sockets import connect, new_keys
from spectide.stream.workers import worker
from spectide.stream.workers.classifying import BlockClassifier
from spectide.stream.workers.crew import Patience
from spectide.stream.workers.pool import REMOTE_OPTIONS, WorkerPool
from tests.agilent_files import write_mosaic
from tests.live_runs import AXIS, slide, small_model
from tests.spectra import writers
from tests.stream.live import found_in, labels_for, live


@pytest.fixture(scope="module")
def model():
    return small_model()


@pytest.fixture
def keys(tmp_path):
    make_keys(tmp_path / "keys")
    return tmp_path / "keys"


@contextmanager
def working(address, keys):
    options = ["--connect", address, "--keys", str(keys), "--workers", "1"]
    command = [sys.executable, "-m", "spectide", "worker", *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def proxy(address, cut_after):
    """Its first connection breaks once `cut_after` bytes have gone to the worker."""
    server = socket.create_server(("127.0.0.1", 0))

    def pump(source, target, left):
        with suppress(OSError):
            while left > 0 and (data := source.recv(1 << 16)):
                target.sendall(data)
                left -= len(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    def serve(limit):
        with suppress(OSError):
            while True:
                near = server.accept()[0]
                with near, socket.create_connection(("127.0.0.1", address.split(":")[-1])) as far:
                    threading.Thread(target=pump, args=[near, far, np.inf], daemon=True).start()
                    pump(far, near, limit)
                limit = np.inf

    threading.Thread(target=serve, args=[cut_after], daemon=True).start()
    with server:
        yield str(server.getsockname()[1])


def test_a_worker_whose_link_is_cut_gives_the_answers_of_a_local_one(
    tmp_path, model, keys, monkeypatch
):
    data = tmp_path / "data"
    write_mosaic(data, slide(64, 128), 64)  # each tile takes two chunks
    writers.envi(data / "small.img", AXIS, slide(2, 3), more="wavelength units = Wavenumber")
    writers.envi(data / "large.img", AXIS, slide(9, 20), "bil")
    (data / "well.0").write_bytes(writers.opus(AXIS, slide(1, 1)[0]))
    (data / "broken.0").write_bytes(b"\n\n\xfe\xfe" + bytes(30))
    monkeypatch.setattr(file_blocks, "LARGEST_WHOLE", 20_000)
    monkeypatch.setattr(file_blocks, "STRIP", 30_000)
    found = found_in(data)
    pool = WorkerPool(0, "0", keys)
    assert pool.address.startswith("tcp://127.0.0.1:")
    with (
        proxy(pool.address, 700_000) as address,
        working(address, keys) as process,
        live(tmp_path / "afar", model, pool) as run,
    ):
        run.feed(found)
        run.until(lambda: len(run.commits) == sum(isinstance(each, Block) for each in found))
        assert (run.heard("joined"), run.heard("left")) == (2, 1)
        process.terminate()
        assert process.wait(60) == 0
        run.until(lambda: run.heard("left") == 2)
    with live(tmp_path / "here", model, WorkerPool(1)) as run:
        run.feed(found)
    afar, here = (spectide.open_run(tmp_path / name) for name in ("afar", "here"))
    pd.testing.assert_frame_equal(afar.results(), here.results())
    pd.testing.assert_series_equal(afar.sources().digest, here.sources().digest)
    assert list(afar.sources().outcome).count("failed") == 1


def altered(**changes):
    return lambda reply: messages.encode(replace(reply, result=replace(reply.result, **changes)))


FAULTS = [
    lambda reply: b"\x01\xc1 no message",
    lambda reply: b"",
    lambda reply: b"\x02" + messages.encode(reply)[1:],
    lambda reply: messages.encode(replace(reply, task=99)),
    lambda reply: messages.encode(messages.Fetch(reply.task, (0, 10**9))),
    lambda reply: messages.encode(messages.Fetch(reply.task, file=1)),
    altered(model="another"),
    altered(status=b"\0"),
    altered(class_index=b"\7\0" * 16),
    altered(reason=b"\xff" * 16),
    altered(status_counts=(1,)),
    altered(meta={"well": ["A01"]}),
]


def test_faulty_silent_and_unknown_peers_harm_nobody(tmp_path, model, keys, monkeypatch):
    monkeypatch.setitem(REMOTE_OPTIONS, zmq.MAXMSGSIZE, 1 << 20)
    picture = slide(4, 8)
    write_mosaic(tmp_path / "data", picture, 4)
    pool = WorkerPool(0, "0", keys)
    ticket = worker_ticket(pool.address, keys)

    def receive(peer):
        while peer.poll(60_000):
            if not isinstance(message := messages.to_worker(peer.recv()), messages.Beat):
                return message
        raise TimeoutError

    def joined():
        peers.append(peer := connect(context, zmq.DEALER, ticket))
        peer.send(messages.encode(messages.Hello(1, "faulty")))
        peer.send(messages.encode(messages.Ready(receive(peer).digest, 1)))
        return peer, BlockClassifier(model).answer(receive(peer))

    context, peers, patience = zmq.Context(), [], Patience()
    try:
        with live(tmp_path / "run", model, pool, patience) as run:
            public, secret = new_keys()
            unknown = replace(ticket, public_key=public, secret_key=secret)
            stranger = connect(context, zmq.DEALER, unknown)
            with suppress(zmq.Again):
                stranger.send(messages.encode(messages.Hello(1, "stranger")), zmq.NOBLOCK)
            run.feed(found_in(tmp_path / "data"))
            for fault in FAULTS:
                peer, reply = joined()
                peer.send(fault(reply))
                assert receive(peer) == messages.Rejoin()
            joined()[0].send(bytes(2 << 20))
            run.until(lambda: run.heard("left"))
            joined()
            object.__setattr__(patience, "silent", 0.1)
            run.until(lambda: run.heard("fell silent"))
            object.__setattr__(patience, "silent", 60)
            assert not run.commits
            assert not stranger.poll(0)
            with working(pool.address, keys):
                run.until(lambda: len(run.commits) == 2)
    finally:
        context.destroy(linger=0)
    assert list(spectide.open_run(tmp_path / "run").results().label) == labels_for(model, picture)


def test_a_worker_refuses_a_model_that_does_not_match_its_digest(model):
    with pytest.raises(SpectideError, match="digest"):
        worker.serve(lambda: messages.UseModel(model.content, "0" * 64), print, None)


def test_keys_are_private_never_overwritten_and_checked(keys):
    assert sys.platform == "win32" or not any(p.stat().st_mode & 0o77 for p in keys.iterdir())
    with pytest.raises(SpectideError, match="exists"):
        make_keys(keys)
    path = keys / "worker.key"
    ticket, text = worker_ticket("5555", keys), path.read_text()
    path.write_text(f"{text}\r\n", "utf-8-sig")
    assert worker_ticket("localhost:5555", keys) == ticket
    for damaged in (text[:50], text.replace(ticket.secret_key, "~" * 40)):
        path.write_text(damaged)
        with pytest.raises(SpectideError, match="no key file"):
            worker_ticket("5555", keys)
    with pytest.raises(SpectideError, match="spectide keys"):
        WorkerPool(0, "0", keys / "nowhere")
    with pytest.raises(SpectideError, match="add --listen"):
        WorkerPool(0)
    with WorkerPool(0, "0", keys) as pool, pytest.raises(SpectideError, match="free port"):
        WorkerPool(0, pool.address, keys)


@pytest.mark.parametrize("address", ["", "host", "host:70000", "ipc:///x", "a;b:1"])
def test_a_bad_address_is_refused(address):
    with pytest.raises(SpectideError, match="HOST:PORT"):
        endpoint(address)
