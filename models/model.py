"""A frozen model: one ONNX file, from raw spectra to answers."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from hashlib import sha256
from os import PathLike
from pathlib import Path

import msgspec
import numpy as np
from google.protobuf.message import DecodeError

from ..spectra.arrays import Float64
from ..spectra.errors import SpectideError
from ..spectra.files import write_whole
from ..spectra.spectra import WAVENUMBER, Kind, Spectra
from .binding import Binding
from .card import FORMAT, KEY, Card, Versioned
from .patients.calls import Call, Wells, call_patient
from .patients.stage import patient_stage
from .prediction import Prediction
from .probes import replay_probes
from .runtime.guard import check_divisions, check_nodes
from .runtime.onnx_messages import ModelProto
from .runtime.program import Program
from .runtime.protos import ANSWERS, refuse_outside_data
from .soundness import check_answers, check_card, check_codes, check_declared, refusing_damage


class Model:
    """Made by `train` or `load_model`. It is the same object either way: only the file's bytes."""

    def __init__(self, content: bytes, threads: int | None = None) -> None:
        self.content = content
        self._threads = threads
        try:
            proto = ModelProto.FromString(content)
        except (DecodeError, UnicodeDecodeError):
            raise SpectideError("it is not an ONNX file, or it is cut short.") from None
        self.card = _card(proto)
        self.classes = list(self.card.classes)
        self.colours = list(self.card.colours)
        self.reasons = list(self.card.reasons)
        self.axis: Float64 = np.array(self.card.axis.values)
        self._graph = proto.graph
        self._program = lru_cache(maxsize=None)(self._make_program)
        self._binding = lru_cache(maxsize=32)(self._make_binding)
        with refusing_damage("it"):
            refuse_outside_data(proto.graph)
            check_nodes(proto.graph.node)
            check_divisions(proto.graph)
            check_card(self.card)
            check_declared(proto.graph, self.card)
            check_answers(replay_probes(self._program(ANSWERS), self.card.probes), self.card)
            self.patients = patient_stage(self)

    @cached_property
    def digest(self) -> str:
        return sha256(self.content).hexdigest()

    @property
    def bands(self) -> Float64:
        """The points of `axis` that the answers depend on. Data must cover only these."""
        return self.axis[self._program(ANSWERS).points]

    def predict(self, spectra: Spectra) -> Prediction:
        with refusing_damage("The model"):
            binding = self._bound_to(spectra, ANSWERS)
            found = binding.predict(spectra.values[:, binding.bands])
            check_codes(found.class_index, found.status_code, found.reason_code, self.card)
        return found

    def call(self, wells: Wells, preparations: Sequence[str] | None = None) -> Call:
        """One patient's result from their wells, or the reason why there is none."""
        return call_patient(self, wells, preparations)

    def transform(self, spectra: Spectra, *, reduce: bool = True) -> Spectra:
        """What the classifier sees; with `reduce=False`, the spectra ahead of PCA or selection."""
        name = "features" if reduce else "preprocessed"
        axis = self.card.feature_axis if reduce else self.card.preprocessed_axis
        with refusing_damage("The model"):
            binding = self._bound_to(spectra, (name,))
            values = binding.run(spectra.values[:, binding.bands])[name]
        return Spectra(
            values,
            axis.values,
            spectra.meta,
            self.card.kind,
            unit=axis.unit,
            grid=spectra.grid,
            pixel_um=spectra.pixel_um,
            notes=spectra.notes + binding.notes,
        )

    def bind(
        self, axis: Float64, kind: Kind, unit: str = WAVENUMBER, percent: bool | None = None
    ) -> Binding:
        """For a stream, which reads only the bands that the model needs."""
        return self._binding(ANSWERS, np.asarray(axis, np.float64).tobytes(), kind, unit, percent)

    def save(self, path: str | PathLike[str]) -> None:
        write_whole(Path(path), self.content)

    def __reduce__(self) -> tuple[type["Model"], tuple[bytes, int | None]]:
        return Model, (self.content, self._threads)

    def __repr__(self) -> str:
        return f"<Model {self.digest[:12]}: {', '.join(self.classes)}>"

    def _bound_to(self, spectra: Spectra, outputs: tuple[str, ...]) -> Binding:
        if not isinstance(spectra, Spectra):
            raise SpectideError("A model needs the axis too: pass spectide.Spectra(values, axis).")
        axis = spectra.axis.tobytes()
        return self._binding(outputs, axis, spectra.kind, spectra.unit, spectra.percent)

    def _make_program(self, outputs: tuple[str, ...]) -> Program:
        return Program(self._graph, outputs, self._threads)

    def _make_binding(
        self, outputs: tuple[str, ...], axis: bytes, kind: Kind, unit: str, percent: bool | None
    ) -> Binding:
        return Binding(self.card, self._program(outputs), np.frombuffer(axis), kind, unit, percent)


def load_model(source: str | PathLike[str] | bytes, threads: int | None = None) -> Model:
    """Opens a model file and replays its probes. `threads` defaults to all cores."""
    name = "the model" if isinstance(source, bytes) else f"model {source}"
    try:
        return Model(source if isinstance(source, bytes) else Path(source).read_bytes(), threads)
    except OSError as error:
        raise SpectideError(f"Cannot read {name}: {error.strerror}.") from error
    except SpectideError as error:
        raise SpectideError(f"Cannot use {name}: {error}") from error.__cause__


def _card(proto: ModelProto) -> Card:
    text = {entry.key: entry.value for entry in proto.metadata_props}.get(KEY)
    if text is None:
        raise SpectideError("it is not a Spectide model. Make one with `spectide train`.")
    try:
        if (version := msgspec.json.decode(text, type=Versioned).format) > FORMAT:
            raise SpectideError(
                f"its format {version} is newer than this Spectide's {FORMAT}. Upgrade Spectide."
            )
        return msgspec.json.decode(text, type=Card)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise SpectideError(f"its description is damaged ({error}).") from None
