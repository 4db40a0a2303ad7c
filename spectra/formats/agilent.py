"""Agilent FPA images: single fields (.bsp, .dat) and mosaics (.dmt, name_XXXX_YYYY.dmd)."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..arrays import Array, Float32
from ..errors import SpectideError
from ..spectra import Spectra
from .agilent_groups import header_group, tile_group
from .agilent_header import Header, read_header
from .agilent_tile import PREAMBLE, check_side, is_signed, tile_shape, wrong_size
from .detection import AGILENT_SUFFIXES

SHARED_SUFFIXES = frozenset({".dat", ".hdr"})  # other formats use these too
TILE_NAME = re.compile(r"(.*)_(\d{4})_(\d{4})\.d[mr]d", re.IGNORECASE)

Position = tuple[int, int]  # tiles down and across, from the top left


@dataclass
class FileSet:
    """The files in one folder that share an acquisition's name."""

    mosaic_header: Path | None = None
    field_header: Path | None = None
    mosaic_tiles: dict[Position, Path] = field(default_factory=dict)
    whole: Path | None = None  # a field's pixels, or a second copy of a mosaic's

    def add(self, path: Path) -> None:
        match path.suffix.lower():
            case ".dmt":
                self.mosaic_header = path
            case ".bsp":
                self.field_header = path
            case ".dat":
                self.whole = path
            case ".dmd" if TILE_NAME.fullmatch(path.name):
                self.mosaic_tiles[position(path)] = path

    def remove(self, path: Path) -> None:
        if self.mosaic_tiles.get(position(path)) == path:
            del self.mosaic_tiles[position(path)]
        for role in ("mosaic_header", "field_header", "whole"):
            if getattr(self, role) == path:
                setattr(self, role, None)

    @property
    def is_mosaic(self) -> bool:
        return bool(self.mosaic_header or self.mosaic_tiles)

    @property
    def header(self) -> Path | None:
        return self.mosaic_header if self.is_mosaic else self.field_header

    @property
    def tiles(self) -> dict[Position, Path]:
        return self.mosaic_tiles if self.is_mosaic or not self.whole else {(0, 0): self.whole}

    def no_header(self) -> SpectideError:
        tile = min(self.tiles.values())
        header = set_name(tile) + (".dmt" if self.is_mosaic else ".bsp")
        return SpectideError(
            f"{tile} has no header, which holds its wavenumbers. Put {header} beside it."
        )

    def no_tiles(self) -> SpectideError:
        wanted = "_XXXX_YYYY.dmd tiles" if self.is_mosaic else ".dat file"
        return SpectideError(
            f"{self.header} is a header without its spectra. Put its {wanted} beside it."
        )


def set_name(path: Path) -> str:
    """Lower case, as the instrument may lower the header's name and not the tiles'."""
    tile = TILE_NAME.fullmatch(path.name)
    return (tile[1] if tile else path.stem).lower()


def position(path: Path) -> Position:
    tile = TILE_NAME.fullmatch(path.name)
    return (int(tile[3]), int(tile[2])) if tile else (0, 0)


def extent(header: Header, positions: Iterable[Position]) -> tuple[int, int]:
    """Tiles down and across: the header's plan, which the tiles that exist may extend."""
    downs, acrosses = zip((header.tiles_down - 1, header.tiles_across - 1), *positions, strict=True)
    return max(downs) + 1, max(acrosses) + 1


def recognises(path: Path) -> bool:
    """Whether this is any file of an Agilent set, or a folder that holds one."""
    if path.is_dir():
        return bool(_sets_in(path))
    if path.suffix.lower() in SHARED_SUFFIXES:
        return set_name(path) in _sets_in(path.parent) or is_signed(path.with_suffix(".dat"))
    return path.suffix.lower() in AGILENT_SUFFIXES


def read(path: Path) -> Spectra:
    """Pixels in reading order. Those of absent tiles are left out, and `grid` has their room."""
    files = _set_for(path)
    if files.header is None:
        raise files.no_header()
    if not files.tiles:
        raise files.no_tiles()
    header = read_header(files.header)
    tiles, notes = _own_tiles(files.header, dict(sorted(files.tiles.items())))
    side = _common_side(list(tiles.values()), header.points)
    down, across = extent(header, tiles) if files.is_mosaic else (1, 1)
    absent = down * across - len(tiles)
    return Spectra.lazy(
        lambda: _assemble(tiles, header.points, side),
        len(tiles) * side * side,
        header.axis,
        _pixel_places(tiles, side) if absent else None,
        kind=header.kind,
        percent=header.percent,
        grid=(down * side, across * side),
        pixel_um=header.pixel_um,
        notes=notes + [f"{absent} of {down * across} tiles are missing."] * bool(absent),
    )


def _own_tiles(header: Path, tiles: dict[Position, Path]) -> tuple[dict[Position, Path], list[str]]:
    """Without those of another acquisition of the same name, and with a note if there are any."""
    group = header_group(header)
    groups = {at: tile_group(path) for at, path in tiles.items()} if group else {}
    own = {at: path for at, path in tiles.items() if groups.get(at, "") in ("", group)}
    if len(own) == len(tiles):
        return tiles, []
    if own:
        return own, [f"{len(tiles) - len(own)} tiles of another acquisition are left out."]
    if len(set(groups.values())) > 1:
        raise SpectideError(f"{header} has only other acquisitions' tiles. Put its own beside it.")
    return tiles, ["The tiles have another id than the header. Check the pairing."]


def _sets_in(folder: Path) -> dict[str, FileSet]:
    sets: dict[str, FileSet] = {}
    for path in folder.iterdir():
        if not path.name.startswith("."):
            sets.setdefault(set_name(path), FileSet()).add(path)
    return {name: files for name, files in sets.items() if files.header or files.is_mosaic}


def _set_for(path: Path) -> FileSet:
    if not path.is_dir():
        return _sets_in(path.parent).get(set_name(path)) or FileSet(whole=path)
    sets = _sets_in(path)
    samples = {name: files for name, files in sets.items() if not _is_background(files)} or sets
    if len(samples) != 1:
        raise SpectideError(
            f"{path} holds {len(samples)} Agilent images ({', '.join(sorted(samples))}). "
            "Name a file of the one to read."
        )
    return next(iter(samples.values()))


def _is_background(files: FileSet) -> bool:
    if files.is_mosaic or files.header is None:
        return False
    return read_header(files.header).kind == "intensity"


def _common_side(tiles: list[Path], points: int) -> int:
    shapes = {path: tile_shape(path, points) for path in tiles}
    side = max(shape.side for shape in shapes.values())
    for path in tiles:
        if shapes[path].side != side:
            raise wrong_size(path, path.stat().st_size, points, side)
    if not shapes[tiles[0]].stated:
        check_side(tiles[0], side)
    return side


def _strips(tiles: Iterable[Position]) -> dict[int, list[int]]:
    """For each row of tiles, the columns that are there."""
    strips: dict[int, list[int]] = {}
    for down, across in tiles:
        strips.setdefault(down, []).append(across)
    return strips


def _assemble(tiles: dict[Position, Path], points: int, side: int) -> Float32:
    planes = np.empty((points, len(tiles) * side * side), np.float32)
    start = 0
    for down, columns in _strips(tiles).items():
        stop = start + len(columns) * side * side
        strip = planes[:, start:stop].reshape(points, side, len(columns), side)
        for index, across in enumerate(columns):
            path = tiles[down, across]
            values = np.fromfile(path, "<f4", offset=PREAMBLE)
            if values.size != points * side * side:
                raise wrong_size(path, path.stat().st_size, points, side)
            strip[:, :, index] = values.reshape(points, side, side)[:, ::-1]
        start = stop
    return planes.T


def _pixel_places(tiles: Iterable[Position], side: int) -> dict[str, Array]:
    within = np.arange(side, dtype=np.int32)
    rows, cols = [], []
    for down, columns in _strips(tiles).items():
        across = (np.array(columns, np.int32)[:, None] * side + within).ravel()
        rows.append(np.repeat(down * side + within, len(across)))
        cols.append(np.tile(across, side))
    return {"row": np.concatenate(rows), "col": np.concatenate(cols)}
