"""What a worker does with a block: read it, check that it held still, and apply the model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...models.model import Model
from ...models.prediction import Prediction
from ...models.runtime.lanes import aligned_empty
from ...spectra.arrays import Array, Float32
from ...spectra.block import BandMajor, CubePart, Place, WholeFile
from ...spectra.errors import SpectideError
from ...spectra.formats.refusals import NoSpectraError
from ...spectra.spectra import Spectra
from ..drift import vapour_level
from ..journal.records import Columns, Digest, Recorded, Result
from ..messages import Classified, Refused, Reply, Seen, Unread, Work
from ..raw import check_unchanged, file_digest, read_file, read_planes


class Files:
    """A block's bytes, for a worker on the host that has them."""

    def check(self, work: Work) -> None:
        check_unchanged(work.block)

    def planes(self, work: Work, first_band: int, planes: Float32) -> Digest:
        return read_planes(work.block, first_band, planes)

    @contextmanager
    def whole(self, work: Work, data: WholeFile) -> Iterator[tuple[WholeFile, Digest]]:
        yield data, file_digest(data.path)


class BlockClassifier:
    """Without a model, it finds out only what is needed to place a block."""

    def __init__(self, model: Model | None, files: Files | None = None) -> None:
        self._model = model
        self._files = files or Files()
        self._buffer = np.empty(0, "<f4")

    def answer(self, work: Work) -> Reply:
        try:
            self._files.check(work)
            reply = self._classify(work)
            self._files.check(work)
        except OSError as error:
            return Unread(
                work.task, f"{work.block.source} cannot be read: {error.strerror or error}."
            )
        return reply

    def _classify(self, work: Work) -> Reply:
        data = work.block.data
        try:
            if isinstance(data, WholeFile):
                result = self._whole_file(work, data)
            else:
                result = self._bands(work, data)
        except SpectideError as error:
            reason = str(error) if data.path in str(error) else f"{data.path}: {error}"
            return Refused(work.task, reason, is_fault=not isinstance(error, NoSpectraError))
        except OSError:
            raise
        except Exception as error:  # one odd file must not end a night's run
            return Refused(work.task, f"{data.path} could not be classified: {error!r}")
        if isinstance(result, Recorded):
            return Seen(work.task, result)
        return Classified(work.task, result)

    def _bands(self, work: Work, data: BandMajor | CubePart) -> Result | Recorded:
        place, axis = work.block.place, np.frombuffer(data.axis)
        assert place is not None
        record = Recorded(notes=data.notes if isinstance(data, CubePart) else ())
        if self._model is None:
            return record
        binding = self._model.bind(axis, data.kind, data.unit, data.percent)
        bands = range(len(axis))[binding.bands]
        planes = self._planes(len(bands), place.rows * place.cols)
        digest = self._files.planes(work, bands.start, planes)
        prediction = binding.predict(planes.T)
        if isinstance(data, BandMajor) and data.bottom_up:
            prediction = _upside_down(prediction, place)
        vapour = vapour_level(planes.T, axis[binding.bands], data.kind, data.unit)
        return Result.of(prediction, self._model.digest, digest, record, vapour)

    def _planes(self, bands: int, pixels: int) -> Float32:
        if self._buffer.size < bands * pixels:
            self._buffer = aligned_empty((bands * pixels,), np.float32)
        return self._buffer[: bands * pixels].reshape(bands, pixels)

    def _whole_file(self, work: Work, data: WholeFile) -> Result | Recorded:
        with self._files.whole(work, data) as (at_hand, digest):
            spectra = read_file(at_hand)
            record = Recorded.of(spectra, digest, _well_meta(spectra, Path(at_hand.path)))
            if self._model is None:
                return record
            prediction = self._model.predict(spectra)
        vapour = vapour_level(spectra.values, spectra.axis, spectra.kind, spectra.unit)
        return Result.of(prediction, self._model.digest, digest, record, vapour)


def _well_meta(spectra: Spectra, path: Path) -> Columns | None:
    from ...spectra.formats.detection import first_bytes, format_of

    if len(spectra) != 1 or format_of(path, first_bytes(path)) != "opus":
        return None
    from ...spectra.formats.opus import describe

    return {name: [cell] for name, cell in describe(path).items()}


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
