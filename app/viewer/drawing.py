"""Changes to a run's regions. Each is on disk before it is answered."""

from collections import Counter
from dataclasses import replace
from itertools import count
from typing import Annotated, Any
from uuid import UUID, uuid4

from msgspec import Meta, Struct

from ...models.colours import class_colours
from ...spectra.block import Place
from ...spectra.errors import SpectideError
from ...stream.journal.reader import JournalReader
from ...stream.maps import Legend
from ...stream.regions import Polygon, Region, from_geojson, load_regions, save_regions
from .lookups import picture_named

MOST_REGIONS = 2000
Label = Annotated[str, Meta(max_length=80, pattern=r"\S")]


class Drawn(Struct):
    picture: str
    label: Label
    polygons: list[Polygon]  # each becomes a region
    from_clusters: bool = False


class Deletion(Struct):
    ids: list[str]


class Renaming(Struct):
    old: str
    new: Label


class Upload(Struct):
    picture: str
    content: bytes = b""


def listed(reader: JournalReader) -> list[dict[str, Any]]:
    fields = ("id", "picture", "label", "name", "colour", "polygons", "area")
    return [{name: getattr(r, name) for name in fields} for r in load_regions(reader.folder)]


def add(reader: JournalReader, drawn: Drawn) -> None:
    label = drawn.label.strip()
    new = [
        Region(drawn.picture, label, [p], from_clusters=drawn.from_clusters) for p in drawn.polygons
    ]
    if not (inside := _on_picture(reader, new, drawn.picture)):
        raise SpectideError("That region holds no pixel. Draw a loop on the picture.")
    _save(reader, load_regions(reader.folder), inside)


def delete(reader: JournalReader, deletion: Deletion) -> None:
    _save(reader, [r for r in load_regions(reader.folder) if r.id not in deletion.ids], [])


def rename(reader: JournalReader, renaming: Renaming) -> None:
    """To the name of another class, it merges the two."""
    regions, label = load_regions(reader.folder), renaming.new.strip()
    renamed = [
        replace(r, label=label, name="" if r.name.startswith(f"{r.label} ") else r.name)
        for r in regions
        if r.label == renaming.old
    ]
    own = {label: renamed[0].colour} if renamed else {}
    _save(reader, [r for r in regions if r.label != renaming.old], renamed, own)


def upload(reader: JournalReader, given: Upload) -> dict[str, str]:
    """A region that comes back from QuPath replaces its earlier self."""
    found, others = from_geojson(given.content)
    new = _on_picture(reader, [replace(r, picture=given.picture) for r in found], given.picture)
    if not new:
        raise SpectideError(
            "The file has no area with a class on this picture. Give the annotations a class, "
            "and draw them on this run's exported map, so that the pixels agree."
        )
    returned = {region.id for region in new}
    regions = load_regions(reader.folder)
    kept = [r for r in regions if r.picture != given.picture or r.id not in returned]
    uses = Counter(region.id for region in [*kept, *new])
    new = [r if uses[r.id] == 1 and _is_uuid(r.id) else replace(r, id=str(uuid4())) for r in new]
    _save(reader, kept, new)
    message = f"Regions imported: {len(new)}."
    if skipped := others + len(found) - len(new):
        message += f" Left out, as not an area with a class on this picture: {skipped}."
    return {"message": message}


def _on_picture(reader: JournalReader, regions: list[Region], key: str) -> list[Region]:
    picture = picture_named(reader, key)
    whole = Place(key, 0, 0, picture.rows, picture.cols)
    return [region for region in regions if region.touches(whole) and region.area >= 0.5]


def _is_uuid(text: str) -> bool:
    try:
        return str(UUID(text)) == text
    except ValueError:
        return False


def _save(
    reader: JournalReader, kept: list[Region], new: list[Region], wish: dict[str, str] | None = None
) -> None:
    """A class keeps the colour that it has in the regions or the map."""
    if len(kept) + len(new) > MOST_REGIONS:
        raise SpectideError(f"A run holds at most {MOST_REGIONS:,} regions. Merge or delete some.")
    labels = list(dict.fromkeys(region.label for region in [*kept, *new]))
    known = (wish or {}) | {region.label: region.colour for region in kept}
    for name, colour in Legend(reader.models()).colours.items():
        if name in labels and colour not in known.values():
            known.setdefault(name, colour)
    colours = dict(zip(labels, class_colours(labels, known), strict=True))
    regions, names = list(kept), {region.name for region in [*kept, *new]}
    for region in new:
        free = (name for n in count(1) if (name := f"{region.label} {n}") not in names)
        regions.append(
            replace(region, name=region.name or next(free), colour=colours[region.label])
        )
        names.add(regions[-1].name)
    save_regions(reader.folder, regions)
