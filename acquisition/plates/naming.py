"""Giving the files that vendor software writes their plate and well."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from ...spectra.block import Block, Labels, Unusable
from ...spectra.errors import SpectideError
from ...spectra.formats.opus import describe
from ...spectra.plate_maps.files import PlateWell, locate
from ...spectra.plate_maps.plate_map import PlateMap
from ...spectra.wells import source_of
from .wells import labels_of, stale

STALE_MINUTES = 60


class WellNamer:
    """Without a map or a pattern, only a file that states its own well is taken for one."""

    def __init__(
        self, plate_map: PlateMap | None, pattern: str | None, stale_minutes: float = STALE_MINUTES
    ) -> None:
        self._map, self._pattern, self._stale_minutes = plate_map, pattern, stale_minutes
        self.holders: dict[str, tuple[str, str]] = {}  # of each well, its sample's name and file
        self.unnamed_plate: str | None = None  # the one plate that a map without names is for

    def identify(self, block: Block) -> Block | Unusable:
        path, facts = Path(block.data.path), {}
        try:
            facts = describe(path)
        except SpectideError:
            if path.suffix[1:].isdigit():  # partial, or a background: the worker says which
                return block
        if not (facts.get("well") or self._map or self._pattern):
            return block
        try:
            place = locate(path, facts.get("well"), self._pattern)
            source, labels = self._place(place, (facts.get("sample", ""), block.source))
        except SpectideError as error:
            message = str(error) if str(path) in str(error) else f"{path}: {error}"
            return Unusable(block, message)
        flags = [labels.get("flag"), stale(_background_age(facts), self._stale_minutes)]
        labels |= {"file": block.source, "flag": "; ".join(str(flag) for flag in flags if flag)}
        return block.labelled(source, labels | {"sample": facts.get("sample", "")})

    def _place(self, place: PlateWell, sample: tuple[str, str]) -> tuple[str, Labels]:
        if self._map is None:
            return self._place_by_sample(place, sample)
        plate = self._map.plate_named(place.plate)
        if plate == "":
            self.unnamed_plate = self.unnamed_plate or place.plate
            if place.plate != self.unnamed_plate:
                raise SpectideError(
                    f"the plate map is for one plate, {self.unnamed_plate}, and this is "
                    f"{place.plate}. Give the map a column plate."
                )
        if plate is None:
            raise SpectideError(
                f"the plate map has no plate {place.plate}. Add it, or say with --plate-pattern "
                "where a file's path names its plate."
            )
        source, entry = source_of(plate, place.well), self._map.find(plate, place.well)
        self._require_free(source, sample)
        labels: Labels = {"plate": plate, "well": place.well, "role": "sample"}
        labels |= labels_of(entry) if entry else {"flag": "not in the plate map"}
        return source, labels | {"plate": plate or place.plate}

    def _place_by_sample(self, place: PlateWell, sample: tuple[str, str]) -> tuple[str, Labels]:
        """Another sample in the same well is another plate, saved to the same folder."""
        plate, number = place.plate, 1
        if self._pattern and "{plate}" in self._pattern:
            self._require_free(source_of(plate, place.well), sample)
        while not self._claim(source_of(plate, place.well), sample):
            number += 1
            plate = f"{place.plate} ({number})"
        return source_of(plate, place.well), {"plate": plate, "well": place.well, "role": "sample"}

    def _claim(self, source: str, sample: tuple[str, str]) -> bool:
        """A well stays with its sample's name, or with its file if that is renamed inside."""
        name, file = self.holders.get(source, sample)
        if fits := sample[0] == name or sample[1] == file:
            self.holders[source] = sample
        return fits

    def _require_free(self, source: str, sample: tuple[str, str]) -> None:
        if not self._claim(source, sample):
            raise SpectideError(
                f"it is of another sample than {self.holders[source][1]}, yet both are well "
                f"{source}. Give each plate a folder of its own, or use --plate-pattern."
            )


def _background_age(facts: dict[str, Any]) -> float:
    with suppress(KeyError, TypeError):  # a time is missing, or only one has a zone
        sample, background = (datetime.fromisoformat(facts[k]) for k in ("time", "background_time"))
        return (sample - background).total_seconds() / 60
    return 0
