"""Reading what workers on other hosts ask for, on threads, so that commits never wait for it."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import xxhash

from ...spectra.block import Block, WholeFile
from ...spectra.errors import SpectideError
from ..bell import Bell
from ..journal.records import Digest
from ..messages import CHUNK, Chunk, Fetch, Fetched, encode
from ..raw import check_unchanged, read_planes
from ..workers.pool import Worker


@dataclass(frozen=True)
class Parcel:
    worker: Worker
    frames: list[bytearray]


class Courier:
    """A worker names a task that it holds, never a path. `bell` rings when a parcel is ready."""

    def __init__(self) -> None:
        self.bell = Bell()
        self._ready: SimpleQueue[Parcel] = SimpleQueue()

    def fetch(self, worker: Worker, block: Block, request: Fetch) -> None:
        if isinstance(block.data, WholeFile):
            fits = request.bands is None and 0 <= request.file < max(1, len(block.stamps))
        else:
            start, stop = request.bands or (0, 0)
            fits = 0 <= start < stop <= len(block.data.axis) // 8 and not request.file
        if not fits:
            raise SpectideError("It asked for data that its block does not have.")
        threading.Thread(target=self._pack, args=[worker, block, request], daemon=True).start()

    def parcels(self) -> Iterator[Parcel]:
        self.bell.hush()
        while not self._ready.empty():
            yield self._ready.get()

    def _pack(self, worker: Worker, block: Block, request: Fetch) -> None:
        try:
            check_unchanged(block)
            frames = list(_bands(block, request.bands) if request.bands else _file(block, request))
            check_unchanged(block)
        except OSError as error:
            frames = [encode(Fetched(None, str(error.strerror or error)))]
        except Exception as error:  # the worker waits for an answer, whatever went wrong
            frames = [encode(Fetched(None, str(error) or repr(error), may_pass=False))]
        self._ready.put(Parcel(worker, frames))
        self.bell.ring()


def _bands(block: Block, bands: tuple[int, int]) -> Iterator[bytearray]:
    assert block.place
    planes = np.empty((bands[1] - bands[0], block.place.rows * block.place.cols), "<f4")
    digest, memory = read_planes(block, bands[0], planes), planes.data.cast("B")
    for start in range(0, len(memory), CHUNK):
        yield encode(Chunk(bytes(memory[start : start + CHUNK])))
    yield encode(Fetched(digest))


def _file(block: Block, request: Fetch) -> Iterator[bytearray]:
    digest = xxhash.xxh3_128()
    with Path(block.stamps[request.file].path if request.file else block.data.path).open(
        "rb"
    ) as file:
        while content := file.read(CHUNK):
            digest.update(content)
            yield encode(Chunk(content))
    yield encode(Fetched(Digest(f"xxh3_128:{digest.hexdigest()}")))
