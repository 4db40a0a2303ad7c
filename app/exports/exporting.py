"""Choosing an export's format, pictures and file names."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from ...spectra.block import Picture
from ...spectra.errors import SpectideError
from ...stream.journal.reader import JournalReader
from ...stream.maps import Map
from ...stream.plates.tables import PlateTables
from .targets import Targets


@dataclass(frozen=True)
class Format:
    writer: str  # module.function, imported on use
    endings: tuple[str, ...]
    options: tuple[str, ...] = ()
    table: bool = False


FORMATS = {
    "csv": Format("tables.write_csv", (".csv",), ("probabilities", "history"), table=True),
    "parquet": Format(
        "tables.write_parquet", (".parquet",), ("probabilities", "history"), table=True
    ),
    "png": Format("png.write_png", (".png",), ("bare",)),
    "ome-tiff": Format("rasters.write_ome_tiff", (".ome.tiff", ".ome.tif", ".tiff", ".tif")),
    "envi": Format("rasters.write_envi", (".hdr", ".img")),
    "geojson": Format("regions.write_geojson", (".geojson",)),
    "html": Format("html.write_html", (".html", ".htm")),
}


def export_run(
    run: Path, output: Path, name: str | None = None, picture: str | None = None, **options: bool
) -> list[Path]:
    """Writes all of the export's files or none, and returns their paths."""
    if output.suffix.lower() in (".xlsx", ".xls", ".ods"):
        as_csv = output.with_suffix(".csv")
        raise SpectideError(f"Spectide writes no workbooks. Name it {as_csv}, which Excel opens.")
    name = name or _format_of(output)
    chosen = FORMATS[name]
    options = {option: True for option, given in options.items() if given}
    if stray := options.keys() - chosen.options:
        raise SpectideError(f"--{min(stray)} does not apply to {name}. Leave it out.")
    if output.is_dir():
        raise SpectideError(f"{output} is a folder. Give a file's name to -o.")
    module, function = chosen.writer.split(".")
    write: Callable[..., None] = getattr(import_module(f".{module}", __package__), function)
    with JournalReader(run) as reader, Targets(reader) as targets:
        pictures = _pictures(reader, picture)
        if name == "html":
            write(reader, pictures, targets.draft(output))
        elif chosen.table:
            write(reader, pictures[0] if picture else None, targets.draft(output), **options)
            if name == "csv" and not picture:
                _write_patients(run, output, targets)
        elif not pictures:
            raise SpectideError(f"{run} has no picture to write as {name}. Use --format csv.")
        else:
            for each, path in zip(pictures, _paths(output, chosen, pictures), strict=True):
                write(Map(reader, each), path, targets, **options)
    return targets.paths


def _write_patients(run: Path, output: Path, targets: Targets) -> None:
    from .tables import write_frames

    if (tables := PlateTables(run)).patients:
        path = output.with_name(f"{output.stem}-patients{output.suffix}")
        patients = tables.frame("patients").astype({"confidence": "float32"})
        write_frames([patients], targets.draft(path))


def _format_of(output: Path) -> str:
    for name, candidate in FORMATS.items():
        if output.name.lower().endswith(candidate.endings):
            return name
    raise SpectideError(
        f"The ending of {output} names no format. Give --format: {', '.join(FORMATS)}."
    )


def _pictures(reader: JournalReader, name: str | None) -> list[Picture]:
    pictures = [picture for picture in reader.pictures() if picture.rows and picture.cols]
    named = [picture for picture in pictures if name in (None, picture.name)]
    if name is not None and not named:
        known = ", ".join(repr(picture.name) for picture in pictures) or "none"
        raise SpectideError(f"{reader.folder} has no picture {name!r}. Its pictures: {known}.")
    return named


def _paths(output: Path, chosen: Format, pictures: list[Picture]) -> list[Path]:
    """One picture goes to `output`; several add their number and name to it."""
    if len(pictures) == 1:
        return [output]
    known = (output.name[-len(e) :] for e in chosen.endings if output.name.lower().endswith(e))
    ending = next(known, output.suffix)
    stem = output.name.removesuffix(ending)
    names = (re.sub(r"\W+", "-", picture.name).strip("-")[:60] for picture in pictures)
    return [output.with_name(f"{stem}-{n}-{name}{ending}") for n, name in enumerate(names, 1)]
