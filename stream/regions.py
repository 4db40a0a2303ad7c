"""Regions drawn on a run's pictures, kept in its folder as GeoJSON that QuPath reads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any
from uuid import uuid4

import msgspec
import numpy as np
from msgspec import Meta, Struct

from ..spectra.arrays import Array, Float64
from ..spectra.block import Place
from ..spectra.errors import SpectideError
from ..spectra.files import write_whole

FILE = "regions.geojson"
ROWS_AT_ONCE = 64
Coordinate = Annotated[float, Meta(ge=-1e7, le=1e7)]
Point = Annotated[list[Coordinate], Meta(min_length=2, max_length=3)]  # x is the column, y the row
Polygon = Annotated[list[Annotated[list[Point], Meta(min_length=3)]], Meta(min_length=1)]


@dataclass(frozen=True)
class Region:
    """Each polygon is an outline and its holes, in pixels from the picture's top left corner."""

    picture: str
    label: str
    polygons: list[Polygon]
    name: str = ""
    colour: str = "#808080"
    from_clusters: bool = False
    id: str = field(default_factory=lambda: str(uuid4()))

    @cached_property
    def bounds(self) -> Place:
        left, top = np.floor(self._edges[:2].min(axis=1)).astype(int).tolist()
        right, bottom = np.ceil(self._edges[:2].max(axis=1)).astype(int).tolist()
        return Place(self.picture, top, left, bottom - top, right - left)

    @cached_property
    def area(self) -> float:
        def enclosed(ring: list[Point]) -> float:
            x, y, next_x, next_y = _edges_of(ring)
            return float(abs(x @ next_y - y @ next_x) / 2)

        return sum(enclosed(outer) - sum(map(enclosed, holes)) for outer, *holes in self.polygons)

    def covers(self, window: Place) -> Array:
        """(rows, cols): whether each pixel's centre lies inside, by the even-odd rule."""
        crossings = np.zeros((window.rows, window.cols + 1), np.uint8)
        x, y, next_x, next_y = self._edges
        for first in range(0, window.rows, ROWS_AT_ONCE):
            centres = window.row + 0.5 + np.arange(first, min(first + ROWS_AT_ONCE, window.rows))
            row, edge = np.nonzero((y <= centres[:, None]) != (next_y <= centres[:, None]))
            along = (centres[row] - y[edge]) / (next_y[edge] - y[edge])
            col = np.ceil(x[edge] + along * (next_x[edge] - x[edge]) - window.col - 0.5)
            np.bitwise_xor.at(crossings, (first + row, col.clip(0, window.cols).astype(int)), 1)
        return np.bitwise_xor.accumulate(crossings, axis=1)[:, :-1].astype(bool)

    def touches(self, window: Place) -> bool:
        own = self.bounds
        return (
            own.picture == window.picture
            and -own.rows < own.row - window.row < window.rows
            and -own.cols < own.col - window.col < window.cols
        )

    @cached_property
    def _edges(self) -> Float64:
        return np.hstack([_edges_of(ring) for polygon in self.polygons for ring in polygon])


class _Classification(Struct):
    name: str = ""
    names: list[str] = []  # QuPath's derived classes, such as Tumor: Positive
    color: tuple[int, int, int] | None = None


class _Properties(Struct):
    name: str | None = None
    classification: _Classification | str | None = None
    metadata: dict[str, Any] | None = None


class _Feature(Struct):
    geometry: dict[str, Any] | None
    properties: _Properties | None = None
    id: str | int | None = None


def from_geojson(content: bytes) -> tuple[list[Region], int]:
    """The areas that have a class, and how many objects were something else."""
    try:
        whole = msgspec.json.decode(content.decode("utf-8-sig"))
        listed = whole.get("features", [whole]) if isinstance(whole, dict) else whole
        found = [_region(feature) for feature in msgspec.convert(listed, list[_Feature])]
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise SpectideError(
            f"This is not GeoJSON with features ({error}). In QuPath, choose File, Export "
            "objects as GeoJSON, without compression."
        ) from None
    return [region for region in found if region], found.count(None)


def to_geojson(regions: Iterable[Region]) -> bytes:
    features = list(map(_feature, regions))
    return msgspec.json.encode({"type": "FeatureCollection", "features": features})


def load_regions(run_folder: Path) -> list[Region]:
    path = run_folder / FILE
    try:
        return from_geojson(path.read_bytes())[0] if path.exists() else []
    except (SpectideError, OSError) as error:
        raise SpectideError(f"Cannot read {path}. {error}") from None


def save_regions(run_folder: Path, regions: Sequence[Region]) -> None:
    write_whole(run_folder / FILE, to_geojson(regions))


def _edges_of(ring: list[Point]) -> Float64:
    points = np.array([point[:2] for point in ring], np.float64).T
    return np.vstack([points, np.roll(points, -1, axis=1)])


def _region(feature: _Feature) -> Region | None:
    geometry, properties = feature.geometry or {}, feature.properties or _Properties()
    given = properties.classification or ""
    kind = _Classification(given) if isinstance(given, str) else given
    label = (kind.name or ": ".join(kind.names)).strip()
    shape = geometry.get("coordinates")
    polygons = {"Polygon": [shape], "MultiPolygon": shape}.get(str(geometry.get("type")))
    if not polygons or not label:
        return None
    notes = properties.metadata or {}
    return Region(
        picture=str(notes.get("picture", "")),
        label=label,
        polygons=msgspec.convert(polygons, list[Polygon]),
        name=properties.name or "",
        colour=f"#{bytes(kind.color).hex()}" if kind.color else Region.colour,
        from_clusters=notes.get("origin") == "clusters",
        id=str(feature.id or uuid4()),
    )


def _feature(region: Region) -> dict[str, Any]:
    """GeoJSON repeats a ring's first point at its end."""
    closed = [[r if r[0] == r[-1] else [*r, r[0]] for r in polygon] for polygon in region.polygons]
    origin = "clusters" if region.from_clusters else "drawn"
    return {
        "type": "Feature",
        "id": region.id,
        "geometry": {"type": "MultiPolygon", "coordinates": closed},
        "properties": {
            "objectType": "annotation",
            "name": region.name,
            "classification": {"name": region.label, "color": [*bytes.fromhex(region.colour[1:])]},
            "metadata": {"picture": region.picture, "origin": origin},
        },
    }
