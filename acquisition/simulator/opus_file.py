"""Writes a spectrum as OPUS does, with the block types of real HTS-XT files."""

import struct
from collections.abc import Mapping
from datetime import UTC, datetime

import numpy as np

from ...spectra.arrays import Array, Float64
from ...spectra.errors import SpectideError

Parameters = Mapping[str, str | int | float]
DIRECTORY, ABSORBANCE, ABSORBANCE_STATUS = 0x3400, 0x4000100F, 0x4000101F
INSTRUMENT, ACQUISITION, SAMPLE, LAB = 0x40000020, 0x40000030, 0x400000A0, 0x400000B0
HEADER_BYTES, DIRECTORY_ENTRIES = 24, 40


def opus_file(
    axis: Float64, absorbance: Array, sample: str, scans: int = 32, well: str | None = None
) -> bytes:
    """`axis` is ascending and evenly spaced. With a `well`, the file is as OPUS/LAB saves it."""
    if absorbance.shape != axis.shape:
        raise SpectideError("An OPUS file needs one value for each point of an evenly spaced axis.")
    values, now = np.asarray(absorbance[::-1], "<f4"), datetime.now(UTC)
    status = {**axis_status(axis), "MXY": float(values.max()), "MNY": float(values.min())}
    blocks = {
        ACQUISITION: records({"NSS": scans, "PLF": "AB", "RES": 4.0}),
        SAMPLE: records({"CNM": "Default", "SNM": sample}),
        ABSORBANCE: values.tobytes(),
        ABSORBANCE_STATUS: records(status),
        INSTRUMENT: records({"INS": "Spectide simulator", "SRT": now.timestamp()}),
    }
    if well:
        blocks[LAB] = records({"FE1": "HTS-XT", "FE3": f"{well[0]}{int(well[1:])}"})
    return container(blocks)


def axis_status(axis: Float64) -> Parameters:
    """The parameters of data that are measured now, and stored from high wavenumbers to low."""
    steps, now = np.diff(axis), datetime.now(UTC)
    if np.ptp(steps) > 0.02 * steps.mean():
        raise SpectideError("An OPUS file needs an evenly spaced axis. Resample the spectra.")
    return {
        "DPF": 1,
        "NPT": len(axis),
        "FXV": float(axis[-1]),
        "LXV": float(axis[0]),
        "CSF": 1.0,
        "DAT": f"{now:%d/%m/%Y}",
        "TIM": f"{now:%H:%M:%S}.{now.microsecond // 1000:03d} (GMT+0)",
        "DXU": "WN",
    }


def container(blocks: Mapping[int, bytes]) -> bytes:
    """The file's header and directory, then the blocks, which are keyed by their type."""
    entries = [struct.pack("<3i", DIRECTORY, 3 * DIRECTORY_ENTRIES, HEADER_BYTES)]
    offset = HEADER_BYTES + 12 * DIRECTORY_ENTRIES
    for kind, block in blocks.items():
        entries.append(struct.pack("<3i", kind, len(block) // 4, offset))
        offset += len(block)
    header = struct.pack(
        "<4sd3i", b"\n\n\xfe\xfe", 920622.0, HEADER_BYTES, DIRECTORY_ENTRIES, len(entries)
    )
    directory = b"".join(entries).ljust(12 * DIRECTORY_ENTRIES, b"\0")
    return header + directory + b"".join(blocks.values())


def records(parameters: Parameters) -> bytes:
    packed = []
    for name, value in parameters.items():
        if isinstance(value, str):
            text = value.encode("cp1252", "replace")
            kind, content = 2, text + bytes(4 - len(text) % 4)
        else:
            kind = int(isinstance(value, float))
            content = struct.pack("<d" if kind else "<i", value)
        packed.append(struct.pack("<4s2h", name.encode(), kind, len(content) // 2) + content)
    return b"".join(packed) + b"END\0\0\0\0\0"
