"""Telling from a file's name and first bytes what it is, without reading it."""

import re
from enum import Enum
from pathlib import Path

from ..sheets import WORKBOOK_SIGNATURES

HEAD_BYTES = 2048
SIGNATURES = {
    b"\n\n\xfe\xfe": "opus",
    b"Spectral Data File": "omnic",
    b"Spectral Exte File": "omnic",
    b"WDF1": "wdf",
    b"PEPE": "perkinelmer",
    b"PAR1": "parquet",
}
AGILENT_SUFFIXES = {".dmt", ".dmd", ".drd", ".dms", ".bsp", ".seq"}
NMR_COMPANIONS = re.compile(
    r"(acqu|proc)\d?s?|1i|fid|ser|title|outd|pulseprogram|auditp?a?\.txt|intrng|peakrng|.*\.par"
)
TABLE_SUFFIXES = {".csv", ".tsv", ".dpt", ".xy", ".prn", ".xlsx", ".xlsm", ".xls", ".ods"}
SPECTRUM_SUFFIXES = TABLE_SUFFIXES | {
    *(".spa", ".spg", ".map", ".spc", ".wdf", ".sp", ".fsm", ".parquet", ".dx", ".jdx", ".jcm")
}
IGNORED_SUFFIXES = {
    *(".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".svg", ".pdf", ".doc", ".docx"),
    *(".pptx", ".htm", ".html", ".md", ".log", ".ini", ".cfg", ".toml", ".json", ".yaml", ".yml"),
    *(".xml", ".xpm", ".db", ".sqlite", ".sqlite-wal", ".sqlite-shm", ".onnx", ".lock", ".lck"),
    *(".lnk", ".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".bak", ".swp"),
    *(".zip", ".exe", ".py"),
}
_JCAMP = re.compile(rb"(\xef\xbb\xbf)?(\s|\$\$[^\r\n]*[\r\n])*## ?(TITLE|JCAMP)", re.IGNORECASE)
_TWO_NUMBERS = re.compile(rb"\d\"?[ \t;,|]+\"?-?\.?\d[\d.,eE+-]*[ \t;,\"]*([\r\n]|[;,\t]-?\d)")


class Role(Enum):
    SPECTRA = "spectra"
    """To be read and classified."""
    COMPANION = "companion"
    """Part of a data set that another file stands for."""
    IGNORED = "ignored"


def file_role(path: Path) -> Role:
    """What a file in an instrument's folder is. Ask again when the file has changed.

    The header of an Agilent set (.dmt, .bsp) stands for the set. A file that is named like a
    spectrum counts as one whatever it holds, so that a damaged file is reported and not skipped.
    """
    name, suffix = path.name.lower(), path.suffix.lower()
    if name.startswith((".", "~")) or name.endswith("~") or suffix in IGNORED_SUFFIXES:
        return Role.IGNORED
    if suffix in (".dmt", ".bsp") or name == "1r":
        return Role.SPECTRA
    if suffix == ".hdr" or _in_agilent_set(path) or _in_nmr_experiment(path):
        return Role.COMPANION
    if suffix in SPECTRUM_SUFFIXES or suffix[1:].isdigit():
        return Role.SPECTRA
    try:
        head = first_bytes(path)
    except OSError:
        return Role.IGNORED
    found = format_of(path, head)
    if found == "table":
        found = found if len(_TWO_NUMBERS.findall(head.replace(b"\0", b""))) > 3 else None
    return Role.SPECTRA if found else Role.IGNORED


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def format_of(path: Path, head: bytes) -> str | None:
    """The module that reads a file. Content decides, as a text export may be named `sample.0`."""
    for signature, name in SIGNATURES.items():
        if head.startswith(signature):
            return name
    if path.name == "1r" or _in_nmr_experiment(path):
        return "nmr"
    if _JCAMP.match(head):
        return "jcamp"
    is_text = b"\0" not in head or head.startswith((b"\xff\xfe", b"\xfe\xff"))
    suffix = path.suffix.lower()
    if b"ENVI" in head[:8] and suffix == ".hdr":
        return "envi"
    if suffix not in SPECTRUM_SUFFIXES | IGNORED_SUFFIXES | {".txt", ".sta"} and envi_header(path):
        return "envi"
    if not is_text and head[1:2] in (b"K", b"L", b"M") and not head.startswith(b"PK\x03\x04"):
        return "spc" if suffix not in IGNORED_SUFFIXES else None
    return "table" if is_text or head.startswith(WORKBOOK_SIGNATURES) else None


def envi_header(data: Path) -> Path | None:
    return _beside(
        data, [base + end for base in (data.name, data.stem) for end in (".hdr", ".HDR")]
    )


def _beside(path: Path, names: list[str]) -> Path | None:
    return next((found for name in names if (found := path.with_name(name)).is_file()), None)


def _in_agilent_set(path: Path) -> bool:
    if path.suffix.lower() == ".dat":
        stems = path.stem, path.stem.lower()
        return bool(_beside(path, [stem + end for stem in stems for end in (".bsp", ".dmt")]))
    return path.suffix.lower() in AGILENT_SUFFIXES


def _in_nmr_experiment(path: Path) -> bool:
    if path.suffix.lower() in SPECTRUM_SUFFIXES:
        return False
    return bool(NMR_COMPANIONS.fullmatch(path.name) or _beside(path, ["acqus", "procs"]))
