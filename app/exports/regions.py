"""A map's regions as GeoJSON, in pixels from the top left corner, with QuPath's properties."""

from collections.abc import Iterator
from itertools import pairwise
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
    layout = FillType.ChunkCombinedOffsetOffset
    filled = contour_generator(x, y, np.pad(mask, 1), fill_type=layout).filled(0.5, 2)
    (points,), (ring_starts,), (polygon_starts,) = cast("tuple[list[Array], ...]", filled)
    steps = np.diff(points, axis=0)
    is_corner = np.r_[True, (steps[1:] != steps[:-1]).any(axis=1), True]
    is_corner[ring_starts[:-1]] = is_corner[ring_starts[1:] - 1] = True
    corners, starts = points[is_corner].tolist(), np.r_[0, is_corner.cumsum()][ring_starts]
    rings = [corners[start:stop] for start, stop in pairwise(starts.tolist())]
    return [rings[start:stop] for start, stop in pairwise(polygon_starts.tolist())]
