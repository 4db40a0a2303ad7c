"""A map's regions as GeoJSON, in pixels from the top left corner, with QuPath's properties."""

from collections.abc import Iterator
from pathlib import Path
from typing import cast

import msgspec
import numpy as np
from contourpy import FillType, contour_generator

from ...spectra.arrays import Array
from ...spectra.block import Place
from ...stream.maps import Map
from .rasters import key, numbers
from .targets import Targets

SIDE = 1024  # regions are cut at multiples of this, which bounds the memory used


def write_geojson(source: Map, path: Path, targets: Targets) -> None:
    with targets.draft(path).open("wb") as file:
        file.write(b'{"type":"FeatureCollection","features":[')
        for number, feature in enumerate(_features(source)):
            file.write((b",\n" if number else b"\n") + msgspec.json.encode(feature))
        file.write(b"\n]}\n")


def _features(source: Map) -> Iterator[dict[str, object]]:
    names = key(source)
    for strip in source.strips(SIDE):
        for col in range(0, strip.cols, SIDE):
            window = Place(strip.picture, strip.row, col, strip.rows, min(SIDE, strip.cols - col))
            values = numbers(source, window)
            for number in np.unique(values[values > 0]):
                name, colour = names[number]
                polygons = _polygons(values == number, window)
                classification = {"name": name, "color": list(bytes.fromhex(colour[1:7]))}
                yield {
                    "type": "Feature",
                    "geometry": {"type": "MultiPolygon", "coordinates": polygons},
                    "properties": {"objectType": "annotation", "classification": classification},
                }


def _polygons(mask: Array, window: Place) -> list[list[list[list[float]]]]:
    """Outlines with their holes. They run halfway between pixel centres, so they cut corners."""
    y = window.row - 0.5 + np.arange(window.rows + 2)
    x = window.col - 0.5 + np.arange(window.cols + 2)
    generator = contour_generator(x, y, np.pad(mask, 1), fill_type=FillType.OuterOffset)
    points, offsets = cast("tuple[list[Array], list[Array]]", generator.filled(0.5, 2))
    return [
        [_corners(ring) for ring in np.split(outline, starts[1:-1])]
        for outline, starts in zip(points, offsets, strict=True)
    ]


def _corners(ring: Array) -> list[list[float]]:
    steps = np.diff(ring, axis=0)
    turns = np.r_[True, (steps[1:] != steps[:-1]).any(axis=1), True]
    corners: list[list[float]] = ring[turns].tolist()
    return corners
