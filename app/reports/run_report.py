"""What `export --format html` shows of a run: its calls, plates, maps and provenance."""

from base64 import b64encode
from collections import Counter
from datetime import UTC, datetime
from importlib.metadata import version
from io import BytesIO
from math import ceil
from typing import Any

from PIL import Image

from ...models.model import load_model
from ...spectra.block import Picture
from ...spectra.errors import SpectideError
from ...spectra.status import Status
from ...stream.control import state_of
from ...stream.journal.format import model_file
from ...stream.journal.inferred import INFERRED, INFERRED_COLOUR, count_inferred
from ...stream.journal.reader import JournalReader
from ...stream.maps import STATUS_COLOURS, Legend, Map
from ...stream.plates.tables import PlateTables
from ..exports.png import legend_lines, scale_bar
from .pages import TEMPLATES
from .plate_figures import control_charts, plate_grids

LARGEST_SIDE = 1600  # pixels of a map in the page
MOST_PICTURES, MOST_ROWS, MOST_EVENTS = 50, 500, 200


def run_report(reader: JournalReader, pictures: list[Picture]) -> str:
    entries, legend = reader.entries(), Legend(reader.models())
    tables = PlateTables(reader.folder)
    _, statuses = legend.counts(entries)
    counts = {status.text: int(statuses[status]) for status in Status}
    counts[INFERRED] = count_inferred(entries)
    events = reader.events()
    troubles = [event for event in events if event.level != "info"]
    wells = {well["source"] for well in tables.wells}
    others = [e for e in entries if e.place is None and e.spectra and e.source not in wells]
    classes, _ = legend.counts(others)
    odd = [w for w in tables.wells if w["flag"] or w["status"] not in ("ok", "", "waiting")]
    return TEMPLATES.get_template("run.html").render(
        title=reader.folder.resolve().name,
        state=state_of(reader.folder),
        began=_when(events[0].time) if events else "",
        ended=_when(max([e.committed for e in entries] + [e.time for e in events], default=0)),
        statuses={name: count for name, count in counts.items() if count},
        status_colours={status.text: colour for status, colour in STATUS_COLOURS.items()}
        | {INFERRED: INFERRED_COLOUR},
        colours=legend.colours,
        tables=tables,
        calls=Counter(patient["status"] for patient in tables.patients),
        grids=plate_grids(tables, legend.colours),
        charts=control_charts(tables),
        odd_wells=odd,
        maps=[_map(Map(reader, picture)) for picture in pictures[:MOST_PICTURES]],
        more_maps=max(len(pictures) - MOST_PICTURES, 0),
        other_classes=dict(zip(legend.classes, classes.tolist(), strict=True)) if others else {},
        models=[_model(reader, digest) for digest in legend.models],
        notes=list(dict.fromkeys(note for entry in entries for note in entry.notes)),
        sources=sum(entry.path is not None and not entry.inferred for entry in entries),
        facts={key: reader.recall(key) for key in ("input", "rig", "plate map", "plate pattern")},
        troubles=troubles,
        most_rows=MOST_ROWS,
        most_events=MOST_EVENTS,
        version=version("spectide"),
        when=_when,
    )


def _map(source: Map) -> dict[str, Any]:
    picture, buffer = source.picture, BytesIO()
    step = ceil(max(picture.rows, picture.cols) / LARGEST_SIDE)
    Image.fromarray(source.paint(step=step)).save(buffer, "png")
    across = picture.cols * (picture.pixel_um or 1)
    length, words = scale_bar(across / 4, bool(picture.pixel_um))
    return {
        "picture": picture,
        "image": "data:image/png;base64," + b64encode(buffer.getvalue()).decode(),
        "width": min(100, 100 * picture.cols / picture.rows),
        "step": step,
        "bar": (100 * length / across, words),
        "lines": [line for line in legend_lines(source) if line[1]],
    }


def _model(reader: JournalReader, digest: str) -> dict[str, Any]:
    try:
        return {"digest": digest, "card": load_model(model_file(reader.folder, digest), 1).card}
    except SpectideError as error:
        return {"digest": digest, "card": None, "problem": str(error)}


def _when(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC).astimezone():%Y-%m-%d %H:%M:%S %z}"
