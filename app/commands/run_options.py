"""The options that the commands which make a run share."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

FILE_ENDINGS = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".html", ".png", ".tif", ".tiff")


def _not_a_file(path: Path | None) -> Path | None:
    if path and path.suffix.lower() in FILE_ENDINGS and not path.is_dir():
        raise BadParameter(
            f"It names the run's folder, such as {path.with_suffix('')}. "
            "`spectide export` then writes a table or a picture from that."
        )
    return path


ModelFile = Annotated[
    Path | None,
    Option(
        "--model",
        "-m",
        help="A model made by `spectide train`. Without one, a resumed run keeps its own, and "
        "a new `watch` records the spectra until you apply one in the viewer.",
    ),
]
RUN_FOLDER = Option(
    "--output",
    "-o",
    metavar="RUN",
    callback=_not_a_file,
    help="The folder for the results. An existing run is resumed.",
)
RunFolder = Annotated[Path, RUN_FOLDER]
Workers = Annotated[
    int | None,
    Option(min=0, max=256, help="Worker processes. The default is one a core, up to four."),
]
Listen = Annotated[
    str | None,
    Option(
        metavar="[HOST:]PORT", help="Let workers on other hosts join. A port alone is loopback."
    ),
]
Keys = Annotated[Path | None, Option(metavar="DIR", help="The folder made by `spectide keys`.")]
Metrics = Annotated[
    str | None,
    Option(
        metavar="[HOST:]PORT",
        help="Serve /health and Prometheus /metrics. A port alone is loopback.",
    ),
]
Headless = Annotated[bool, Option("--headless", help="Serve no viewer, and exit when done.")]
Port = Annotated[int, Option(min=0, max=65535, help="The viewer's port; 0 is any free one.")]
Browser = Annotated[bool, Option(help="Open the viewer in a browser.")]
PlateMapFile = Annotated[
    Path | None,
    Option(help="What is in each well: patients, blanks and controls."),
]
PlatePattern = Annotated[
    str | None,
    Option(
        help="Where a file's path names its plate, as in {plate}_*_{well}. By default the plate is "
        "the file's folder.",
    ),
]
StaleMinutes = Annotated[float, Option(min=0, help="Flag a well whose background is older.")]
