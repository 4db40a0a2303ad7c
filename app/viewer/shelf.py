"""The models that the viewer knows: the run's own, and those made on its page."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
from msgspec import Meta, Struct

from ...models.training.region_scores import RegionScore
from ...spectra.files import write_whole
from ...stream.journal.format import model_file

if TYPE_CHECKING:
    from ...models.model import Model

FOLDER = "workbench"
Digest = Annotated[str, Meta(pattern=r"^[0-9A-Za-z]{1,64}\Z")]


class Made(Struct):
    """Trained on regions, or, with a `picture`, that picture's clusters."""

    digest: Digest
    time: float
    method: str
    classes: list[str]
    colours: list[str]
    spectra: list[int]  # for each class
    warnings: list[str]
    scores: list[RegionScore] = []
    names: dict[str, str] = {}  # of the regions at that time
    picture: str | None = None
    measured: int = 0  # pixels of the picture at that time


class Shelf:
    def __init__(self, run_folder: Path) -> None:
        self._folder, self._run_folder = run_folder / FOLDER, run_folder

    def all(self) -> list[Made]:
        """Oldest first."""
        found = []
        for path in self._folder.glob("[!.]*.json"):
            with suppress(msgspec.MsgspecError, OSError):
                found.append(msgspec.json.decode(path.read_bytes(), type=Made))
        return sorted(found, key=lambda made: made.time)

    def put(self, made: Made, content: bytes) -> None:
        """A picture's clusters replace its earlier ones."""
        earlier = [each for each in self.all() if made.picture and each.picture == made.picture]
        write_whole(self._folder / f"{made.digest}.onnx", content)
        write_whole(self._folder / f"{made.digest}.json", msgspec.json.encode(made))
        for digest in {each.digest for each in earlier} - {made.digest}:
            for suffix in ("json", "onnx"):
                (self._folder / f"{digest}.{suffix}").unlink(missing_ok=True)

    def path(self, digest: str) -> Path:
        applied = model_file(self._run_folder, digest)
        return applied if applied.exists() else self._folder / applied.name

    def model(self, digest: str) -> Model:
        return _loaded(self.path(digest))


@lru_cache(maxsize=3)
def _loaded(path: Path) -> Model:
    from ...models.model import load_model  # the map appears sooner without onnxruntime

    return load_model(path, threads=1)
