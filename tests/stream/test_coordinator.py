"""The coordinator with real workers and sockets, fed by hand."""

import os
import subprocess
import sys
from threading import Event

import msgspec
import psutil
import pytest
import xxhash
import zmq

import spectide
from spectide.acquisition.watching.finder import Finder
from spectide.acquisition.watching.watcher import survey
from spectide.spectra.block import Block, Past
from spectide.stream import messages
from spectide.stream.coordinator import Coordinator, Observer
from spectide.stream.journal.writer import Journal
from spectide.stream.notices import TICKET_FILE, Notice, Publisher, Subscriber
from spectide.stream.sockets import Listener, connect
from spectide.stream.workers.classifying import BlockClassifier
from spectide.stream.workers.crew import Patience
from spectide.stream.workers.pool import WorkerPool
from tests.agilent_files import write_mosaic
from tests.live_runs import slide, small_model, wait_for


@pytest.fixture(scope="module")
def model():
    return small_model()


@pytest.fixture
def blocks(tmp_path):
    write_mosaic(tmp_path / "data", slide(4, 16), 4)
    found = survey([tmp_path / "data"], Finder(tmp_path / "data", Past()))
    return [block for block in found if isinstance(block, Block)]


def run(folder, model, pool, source, stop=None, **options):
    with pool, Journal(folder / "run") as journal:
        journal.use_model(model)
        ending = Coordinator(journal, model, pool, **options).run(source, stop or Event())
    return spectide.open_run(folder / "run"), ending


class SabotagedPool(WorkerPool):
    """Does something to a worker just before it is sent a block."""

    def __init__(self, sabotage):
        super().__init__(1)
        self.sabotage = sabotage

    def send(self, worker, message):
        if isinstance(message, messages.Work):
            self.sabotage(psutil.Process(worker.process.pid), message.block, worker)
        super().send(worker, message)


def test_a_frozen_worker_is_replaced_and_its_blocks_are_handed_on(tmp_path, model, blocks):
    frozen = []

    def freeze_once(process, block, worker):
        if not frozen:
            frozen.append(process)
            process.suspend()

    done, _ = run(tmp_path, model, SabotagedPool(freeze_once), blocks, patience=Patience(stalled=1))
    assert list(done.sources().outcome) == ["classified"] * 4
    assert "A worker froze, and was replaced." in list(done.events().message)
    assert not frozen[0].is_running()


def test_a_block_that_keeps_killing_workers_fails_alone(tmp_path, model, blocks):
    def kill(process, block, worker):
        if block == blocks[0]:
            process.kill()

    done, ending = run(tmp_path, model, SabotagedPool(kill), blocks)
    assert list(done.sources().outcome) == ["failed", *["classified"] * 3]
    assert "stopped 3 workers" in ending.first_error


def test_a_file_that_is_out_of_reach_is_tried_again_and_one_that_stays_so_fails(
    tmp_path, model, blocks
):
    paths = [tmp_path / "data" / block.source for block in blocks]
    paths[0].rename(tmp_path / "away")
    paths[1].unlink()

    def bring_back(notice):
        if notice.blocks == 2 and not paths[0].exists():
            (tmp_path / "away").rename(paths[0])

    done, _ = run(tmp_path, model, WorkerPool(1), blocks, observer=Observer(figures=bring_back))
    assert list(done.sources().outcome) == ["classified", "failed", "classified", "classified"]


def test_a_stop_does_not_wait_for_the_backlog(tmp_path, model, blocks):
    stop = Event()
    stop.set()
    _, ending = run(tmp_path, model, WorkerPool(1), blocks, stop, patience=Patience(stopping=0))
    assert ending.cut_short


def test_a_file_that_changes_while_it_is_read_gives_no_result(tmp_path, model, blocks, monkeypatch):
    work, path = messages.Work(0, blocks[0]), tmp_path / "data" / blocks[0].source
    digest = BlockClassifier(model).answer(work).result.digest
    read = path.read_bytes()[digest.offset :][: digest.length]
    assert digest.value == f"xxh3_128:{xxhash.xxh3_128_hexdigest(read)}"

    bind = model.bind
    monkeypatch.setattr(model, "bind", lambda *data: os.utime(path, (1, 1)) or bind(*data))
    assert isinstance(BlockClassifier(model).answer(work), messages.Unread)


def test_only_a_known_key_is_admitted():
    listener = Listener(zmq.ROUTER)
    ticket = listener.admit()
    public, secret = (key.decode() for key in zmq.curve_keypair())
    unknown = msgspec.structs.replace(ticket, public_key=public, secret_key=secret)
    context = zmq.Context()
    try:
        assert ticket.address.startswith("tcp://127.0.0.1:")
        with listener.socket.get_monitor_socket(zmq.EVENT_HANDSHAKE_FAILED_AUTH) as refusals:
            peers = [connect(context, zmq.DEALER, each) for each in (unknown, ticket)]
            peers[0].send(b"stranger")
            peers[1].send(b"worker")
            wait_for(
                lambda: listener.answer_callers() or (refusals.poll(0) and listener.socket.poll(0))
            )
            listener.socket.disable_monitor()
        assert listener.socket.recv_multipart()[1] == b"worker"
        assert not listener.socket.poll(0)
    finally:
        context.destroy(linger=0)
        listener.close()


def test_a_message_of_another_version_is_refused():
    frame = bytes(messages.encode(messages.Hello(7)))
    assert messages.from_worker(frame) == messages.Hello(7)
    with pytest.raises(spectide.SpectideError, match="another version"):
        messages.from_worker(b"\x02" + frame[1:])


def test_a_subscriber_follows_a_run_through_a_restart(tmp_path):
    def hears(publisher, notice):
        publisher.publish(notice)
        return subscriber.receive(0.02) == notice

    with Subscriber(tmp_path) as subscriber:
        assert subscriber.receive(0) is None
        for blocks in (1, 2):
            with Publisher(tmp_path) as publisher:
                assert os.name != "posix" or (tmp_path / TICKET_FILE).stat().st_mode & 0o77 == 0
                wait_for(lambda: hears(publisher, Notice(blocks)))  # noqa: B023
    assert not list(tmp_path.iterdir())


def test_a_worker_imports_neither_scikit_learn_nor_the_viewer(tmp_path, model):
    model.save(tmp_path / "model.onnx")
    code = (
        "import sys, spectide.stream.workers.worker as w, spectide.spectra.reading;"
        "w.load_model('model.onnx'); print(*sys.modules)"
    )
    imported = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, text=True
    ).split()
    assert not {"sklearn", "spectide.app", "uvicorn"} & set(imported)
