"""What a worker does with a block: read it, check that it held still, and apply the model."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import xxhash

from ..models.model import Model
from ..models.prediction import Prediction
from ..spectra.arrays import Array, Float32
from ..spectra.block import BandMajor, Block, Place, Stamp, WholeFile
from ..spectra.errors import SpectideError
from .journal_records import Digest, Result
from .messages import Classified, Refused, Reply, Unread, Work

CHUNK = 1 << 18  # bytes read at a time, so that they are digested while still in the cache


class BlockClassifier:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._buffer = np.empty(0, "<f4")

    def answer(self, work: Work) -> Reply:
        block, path = work.block, work.block.data.path
        try:
            _check_unchanged(block)
            reply = self._classify(work.task, block)
            _check_unchanged(block)
        except OSError as error:
            cause = error.strerror or error
            return Unread(work.task, f"{path} cannot be read: {cause}. Resume the run when it can.")
        return reply

    def _classify(self, task: int, block: Block) -> Reply:
        path = block.data.path
        try:
            if isinstance(block.data, WholeFile):
                return self._whole_file(task, block.data)
            assert block.place is not None
            return Classified(task, self._band_major(block.data, block.place))
        except SpectideError as error:
            return Refused(task, str(error) if path in str(error) else f"{path}: {error}")
        except OSError:
            raise
        except Exception as error:  # one odd file must not end a night's run
            return Refused(task, f"{path} could not be classified: {error!r}")

    def _band_major(self, data: BandMajor, place: Place) -> Result:
        binding = self._model.bind(np.frombuffer(data.axis), data.kind, data.unit, data.percent)
        bands = range(len(data.axis) // 8)[binding.bands]
        planes = self._planes(len(bands), place.rows * place.cols)
        digest = _read_planes(data, bands.start, planes)
        prediction = binding.predict(planes.T)
        if data.bottom_up:
            prediction = _upside_down(prediction, place)
        return Result.of(prediction, self._model.digest, digest)

    def _planes(self, bands: int, pixels: int) -> Float32:
        if self._buffer.size < bands * pixels:
            self._buffer = np.empty(bands * pixels, "<f4")
        return self._buffer[: bands * pixels].reshape(bands, pixels)

    def _whole_file(self, task: int, data: WholeFile) -> Reply:
        # A worker that sees only tiles starts faster without the other readers.
        from ..spectra.formats.refusals import NoSpectraError
        from ..spectra.reading import read

        digest = xxhash.xxh3_128()
        with Path(data.path).open("rb") as file:
            while chunk := file.read(CHUNK):
                digest.update(chunk)
        try:
            spectra = read(data.path, kind=data.kind)
        except NoSpectraError as error:
            return Refused(task, str(error), is_fault=False)
        prediction = self._model.predict(spectra)
        whole = Digest(f"xxh3_128:{digest.hexdigest()}")
        return Classified(task, Result.of(prediction, self._model.digest, whole, spectra))


def _check_unchanged(block: Block) -> None:
    if any(Stamp.of(stamp.path) != stamp for stamp in block.stamps):
        raise OSError("it is still being written")


def _read_planes(data: BandMajor, first_band: int, planes: Float32) -> Digest:
    """Never through a memory map: a file that is cut short under one kills the process."""
    offset = data.offset + first_band * data.plane_bytes
    memory, digest = planes.data.cast("B"), xxhash.xxh3_128()
    with Path(data.path).open("rb", buffering=0) as file:
        file.seek(offset)
        done = 0
        while done < len(memory):
            count = file.readinto(memory[done : done + CHUNK])
            if not count:
                raise OSError("it was cut short")
            digest.update(memory[done : done + count])
            done += count
    return Digest(f"xxh3_128:{digest.hexdigest()}", offset, done)


def _upside_down(prediction: Prediction, place: Place) -> Prediction:
    """Turning the answers over costs far less than turning the spectra."""

    def flipped(values: Array) -> Array:
        return values.T.reshape(-1, place.rows, place.cols)[:, ::-1].reshape(values.T.shape).T

    return replace(
        prediction,
        class_index=flipped(prediction.class_index),
        status_code=flipped(prediction.status_code),
        reason_code=flipped(prediction.reason_code),
        confidence=flipped(prediction.confidence),
        probability=flipped(prediction.probability),
    )
