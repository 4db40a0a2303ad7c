"""Small files of each format, written from its published layout."""

import struct

import numpy as np

ABSORBANCE, TRANSMITTANCE = 0x100F, 0x140F
SAMPLE_CHANNEL, REFERENCE_CHANNEL, INTERFEROGRAM = 0x0407, 0x040B, 0x0807
SERIES = 2 << 19


def spectra(count=1, points=50, seed=0):
    values = np.random.default_rng(seed).uniform(0.1, 1, (count, points)).astype(np.float32)
    return np.linspace(1800, 1016, points), values


def opus_parameters(**parameters):
    records = b""
    for name, value in parameters.items():
        if isinstance(value, str | bytes):
            text = value.encode() if isinstance(value, str) else value
            code, packed = 2, text.ljust(len(text) // 4 * 4 + 4, b"\0")
        else:
            code = int(not isinstance(value, int))
            packed = struct.pack("<" + "id"[code], value)
        records += struct.pack("<4s2h", name.upper().encode(), code, len(packed) // 2) + packed
    return records + b"END".ljust(8, b"\0")


def opus_data(code, axis, values, padding=0, **status):
    """A data block and its parameters."""
    rows = np.atleast_2d(values).astype("<f4")
    content = rows.tobytes() + bytes(padding)
    if code & SERIES:
        content = struct.pack("<6i", 0, len(rows), 24, 4 * len(axis), 152, 0)
        content += b"".join(row.tobytes() + bytes(152) for row in rows)
    stated = {"dpf": 1, "npt": len(axis), "fxv": axis[0], "lxv": axis[-1], "csf": 1.0, "dxu": "WN"}
    stated |= {"mny": rows.min(), "mxy": rows.max()}
    return [(code, content), (code | 0x10, opus_parameters(**stated | status))]


def opus_blocks(blocks):
    at, directory = 504, b""
    for code, content in blocks:
        directory += struct.pack("<3i", code, len(content) // 4, at)
        at += len(content)
    header = b"\n\n\xfe\xfe" + struct.pack("<d3i", 920622.0, 24, 40, len(blocks))
    return header + directory.ljust(480, b"\0") + b"".join(content for _, content in blocks)


def opus(axis, values):
    code = ABSORBANCE | (SERIES if len(values) > 1 else 0)
    return opus_blocks([*opus_data(code, axis, values), (0xA0, opus_parameters(snm="s"))])


def omnic(axis, values, kind=17, unit=1):
    header = struct.pack("<4xIB3xB3xff", len(axis), unit, kind, axis[0], axis[-1]).ljust(212, b"\0")
    blocks = []
    for index, row in enumerate(values):
        blocks += [(2, header), (107, f"s{index}".encode().ljust(260, b"\0")), (3, row.tobytes())]
    at, directory = 304 + 16 * len(blocks) + 16, b""
    for key, content in blocks:
        directory += struct.pack("<HII6x", key, at, len(content))
        at += len(content)
    start = b"Spectral Data File".ljust(294, b"\0") + struct.pack("<H8x", len(blocks))
    return start + directory + bytes(16) + b"".join(content for _, content in blocks)


def spc(axis, values, *, order="<", exponent=-128, flags=0, x_type=1, y_type=2):
    """Flags: 1 for 16-bit values, 128 for a listed axis, 192 for one in each spectrum."""
    flags |= 4 * (len(values) > 1)
    points = 0 if flags & 64 else len(axis)
    version = 0x4B if order == "<" else 0x4C
    fields = flags, version, 0, exponent, points, axis[0], axis[-1], len(values), x_type, y_type
    date = 2020 << 20 | 1 << 16 | 1 << 11
    listed = axis.astype(order + "f4").tobytes()
    parts = [struct.pack(order + "BBBbIddIBB2xI", *fields, date).ljust(512, b"\0")]
    parts += [listed] * (flags & 192 == 128)
    for index, row in enumerate(values):
        parts.append(struct.pack(order + "BbH12xI12x", 0, exponent, index, len(axis)))
        parts += [listed] * bool(flags & 64)
        if exponent == -128:
            parts.append(row.astype(order + "f4").tobytes())
        else:
            width = 2 if flags & 1 else 4
            whole = np.rint(row * 2.0 ** (8 * width - exponent))
            parts.append(whole.astype(f"{order}i{width}").tobytes())
    return b"".join(parts)


def old_spc(axis, values):
    fields = 4 * (len(values) > 1), 0x4D, 2, len(axis), axis[0], axis[-1], 1, 2
    content = struct.pack("<BBhfffBB", *fields).ljust(224, b"\0")
    for row in values:
        words = (row * 2.0**30).astype("<i4").view("<u2").reshape(-1, 2)
        content += struct.pack("<Bb30x", 0, 2) + words[:, ::-1].tobytes()
    return content


def wdf(axis, values, cols=3, planned=None):
    planned = planned or len(values)

    def block(name, content):
        return struct.pack("<4sIQ", name, 0, 16 + len(content)) + content

    counts = struct.pack("<44xIQQ4I", len(axis), planned, len(values), 1, 1, len(axis), 2)
    row, col = np.divmod(np.arange(planned), cols)
    origins = struct.pack("<I", 2)
    for quantity, steps in (3, col), (4, row):
        origins += struct.pack("<II16x", quantity, 5) + (steps * 2.5).tobytes()
    return (
        block(b"WDF1", (counts.ljust(140, b"\0") + struct.pack("<f", 12738)).ljust(496, b"\0"))
        + block(b"DATA", values.tobytes().ljust(4 * planned * len(axis), b"\0"))
        + block(b"XLST", struct.pack("<II", 1, 1) + axis.astype("<f4").tobytes())
        + block(b"ORGN", origins)
    )


def _pe_block(key, content):
    return struct.pack("<HI", key, len(content)) + content


def _pe_text(text):
    return struct.pack("<H", len(text)) + text


def perkinelmer(axis, values):
    if len(values) > 1:
        sizes = len(values), 1, len(axis)
        step = (axis[-1] - axis[0]) / (len(axis) - 1)
        header = struct.pack("<10d3I", 5, 5, step, axis[0], axis[-1], 0, 0, 0, 0, 0, *sizes)
        header = _pe_text(b"") + header + b"".join(map(_pe_text, [b"Y", b"X", b"cm-1", b"A"]))
        blocks = [_pe_block(5100, header), *(_pe_block(5105, row.tobytes()) for row in values)]
        return b"PEPE".ljust(44, b"\0") + b"".join(blocks)
    members = {
        35698: struct.pack("<dd", axis[0], axis[-1]),
        35701: struct.pack("<I", len(axis)),
        35703: _pe_text(b"cm-1"),
        35704: _pe_text(b"A"),
        35708: struct.pack("<I", 8 * len(axis)) + values.astype("<f8").tobytes(),
    }
    content = b"".join(_pe_block(key, b"#u" + member) for key, member in members.items())
    return b"PEPE".ljust(44, b"\0") + _pe_block(120, content)


def jcamp(axis, values):
    lines = [
        *("##TITLE=t", "##JCAMP-DX=4.24", "##DATA TYPE=INFRARED SPECTRUM", "##XUNITS=1/CM"),
        *("##YUNITS=ABSORBANCE", "##XFACTOR=1", "##YFACTOR=1e-7", f"##NPOINTS={len(axis)}"),
        *(f"##FIRSTX={axis[0]}", f"##LASTX={axis[-1]}", "##XYDATA=(X++(Y..Y))"),
    ]
    whole = np.rint(values[0] * 1e7).astype(int)
    for at in range(0, len(axis), 8):
        lines.append(" ".join([f"{axis[at]:.4f}", *map(str, whole[at : at + 8])]))
    return "\n".join([*lines, "##END="]).encode()


def table(axis, values):
    rows = [["id", *map(str, axis)], *([f"s{n}", *map(str, row)] for n, row in enumerate(values))]
    return "".join(",".join(row) + "\n" for row in rows).encode()


def envi(path, axis, cube, interleave="bsq", dtype="<f4", more=""):
    order = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}[interleave]
    cube.transpose(order).astype(dtype).tofile(path)
    path.with_suffix(".hdr").write_text(
        f"ENVI\nsamples = {cube.shape[1]}\nlines = {cube.shape[0]}\nbands = {len(axis)}\n"
        f"data type = 4\ninterleave = {interleave}\nbyte order = {int(dtype[0] == '>')}\n"
        f"wavelength = {{{', '.join(map(str, axis))}}}\n{more}",
        "utf-8",
    )
    return path


def nmr(folder, values):
    processed = folder / "pdata" / "1"
    processed.mkdir(parents=True)
    (values * 2**20).astype("<i4").tofile(processed / "1r")
    stated = {"BYTORDP": 0, "DTYPP": 0, "NC_proc": -20, "OFFSET": 10, "SF": 600, "SW_p": 6000}
    lines = [f"##${name}= {value}" for name, value in (stated | {"SI": values.size}).items()]
    (processed / "procs").write_text("\n".join(["##TITLE= procs", *lines, "##END="]))
    return processed / "1r"
