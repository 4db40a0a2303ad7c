"""Agilent files from the documented layout alone: a bare header, and tiles that state nothing."""

import struct

import numpy as np

SPACING, FIRST = 3.857, 234


def write_header(folder, points, name="slide", suffix=".dmt", spacing=SPACING, first=FIRST):
    header = bytearray(4096)
    struct.pack_into("<d", header, 2216, spacing)
    struct.pack_into("<i", header, 2228, first)
    struct.pack_into("<i", header, 2236, points)
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name.lower()}{suffix}"
    path.write_bytes(header)
    return path


def tile_content(pixels):
    """`pixels` is (rows, cols, points) with row 0 at the top."""
    return bytes(1020) + np.asarray(pixels, "<f4")[::-1].transpose(2, 0, 1).tobytes()


def tile_path(folder, x, y, name="slide"):
    return folder / f"{name}_{x:04}_{y:04}.dmd"


def write_tile(folder, picture, side, x, y, name="slide"):
    folder.mkdir(parents=True, exist_ok=True)
    path = tile_path(folder, x, y, name)
    path.write_bytes(tile_content(picture[y * side :, x * side :][:side, :side]))
    return path


def write_mosaic(folder, picture, side, name="slide", skip=(), **axis):
    write_header(folder, picture.shape[2], name, **axis)
    for y, x in np.ndindex(picture.shape[0] // side, picture.shape[1] // side):
        if (x, y) not in skip:
            write_tile(folder, picture, side, x, y, name)
