"""A class map as a figure with legend and scale bar, or bare."""

import math
import warnings
from pathlib import Path

import numpy as np
from PIL import Image

from ...spectra.status import Status
from ...stream.journal.inferred import INFERRED, shaded
from ...stream.maps import STATUS_COLOURS, UNLABELLED, Map, muted
from .targets import Targets

STRIP = 256
MAP_SIDE = 1536  # a small map is enlarged by a whole factor to about this many pixels
LARGEST_SIDE = 2048
MARGIN = 60
LINE = 46
DPI = 200
INK, QUIET, UNMEASURED = "#17222e", "#5d6b7a", "#d5dbe2"


def write_png(source: Map, path: Path, targets: Targets, bare: bool = False) -> None:
    (_write_bare if bare else _write_figure)(source, targets.draft(path))


def _write_bare(source: Map, path: Path) -> None:
    image = Image.new("RGBA", (source.picture.cols, source.picture.rows))
    for strip in source.strips(STRIP):
        image.paste(Image.fromarray(source.paint(window=strip)), (0, strip.row))
    image.save(path, "png", compress_level=3)


def _write_figure(source: Map, path: Path) -> None:
    """Laid out in the file's own pixels, so that every spectrum is a square of one size."""
    from matplotlib.figure import Figure
    from matplotlib.patches import Rectangle
    from matplotlib.transforms import IdentityTransform

    picture = source.picture
    longest = max(picture.rows, picture.cols)
    step, zoom = math.ceil(longest / LARGEST_SIDE), max(MAP_SIDE // longest, 1)
    colours = source.paint(step=step).repeat(zoom, axis=0).repeat(zoom, axis=1)
    colours[colours[..., 3] == 0] = np.frombuffer(bytes.fromhex(f"{UNMEASURED[1:]}ff"), np.uint8)
    height, width = colours.shape[:2]
    lines = legend_lines(source)
    top = max(height + 2 * MARGIN, LINE * len(lines) + MARGIN)
    legend_left = max(width, 500) + 2 * MARGIN
    figure = Figure(((legend_left + 800) / DPI, (top + 2 * MARGIN) / DPI), DPI)
    figure.figimage(colours, MARGIN, top - height, origin="upper", zorder=2)
    pixels = IdentityTransform()

    def text(x: float, y: float, words: str, size: float = 9, **style: str) -> None:
        style = {"color": INK, "va": "center", **style}
        figure.text(x, y, words, style, transform=pixels, size=size, parse_math=False)

    def box(x: float, y: float, across: float, up: float, fill: str, edge: str = "none") -> None:
        figure.add_artist(Rectangle((x, y), across, up, fc=fill, ec=edge, lw=0.4, transform=pixels))

    text(
        MARGIN,
        top + MARGIN,
        _shortened(picture.name, max(width, 500) // 26 + 28),
        13,
        weight="bold",
    )
    box(MARGIN - 2, top - height - 2, width + 4, height + 4, QUIET)
    per_pixel = (picture.pixel_um or 1) * step / zoom
    length, words = scale_bar(max(width, 500) / 4 * per_pixel, bool(picture.pixel_um))
    box(MARGIN, top - height - 50, length / per_pixel, 12, INK)
    text(MARGIN + length / per_pixel + 18, top - height - 45, words)
    for number, (fills, name, amount, share) in enumerate(lines):
        y = top - LINE * number - 16
        for at, fill in enumerate(fills):
            box(legend_left + 30 * at / len(fills), y - 14, 30 / len(fills), 30, fill)
        if fills:
            box(legend_left, y - 14, 30, 30, "none", QUIET)
            text(legend_left + 46, y, _shortened(name, 24))
        else:
            text(legend_left, y, name, weight="bold")
        text(legend_left + 610, y, amount, ha="right", color=QUIET)
        text(legend_left + 740, y, share, ha="right", color=INK if fills else QUIET)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(path, format="png", dpi=DPI)


def legend_lines(source: Map) -> list[tuple[list[str], str, str, str]]:
    """Each line's colours, name, amount and share. A heading has no colours."""
    classes, statuses = source.legend.counts(source.entries)
    size, extent = source.picture.pixel_um, source.picture.rows * source.picture.cols

    def line(
        fills: list[str], name: str, count: int, whole: int
    ) -> tuple[list[str], str, str, str]:
        amount = _area(count * size**2, extent * size**2) if size else f"{count:,}"
        share = count / max(whole, 1)
        return fills, name, amount, "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"

    colours = source.legend.colours
    fills = {status: [STATUS_COLOURS[status]] for status in UNLABELLED}
    fills[Status.OK] = list(colours.values())[:3] or [UNMEASURED]
    fills[Status.UNCERTAIN] = [muted(colour) for colour in fills[Status.OK]]
    lines: list[tuple[list[str], str, str, str]] = [([], "Classes", "", "share of labelled")]
    for (name, colour), count in zip(colours.items(), classes, strict=True):
        lines.append(line([colour], name, count, classes.sum()))
    lines += [([], "", "", ""), ([], "Status", "", "share of all")]
    known = statuses.sum() + source.inferred_count
    lines += [line(fills[each], each.text, statuses[each], known) for each in Status]
    if source.inferred_count:
        shades = [shaded(colour) for colour in fills[Status.OK]]
        lines.append(line(shades, f"{INFERRED} (darker)", source.inferred_count, known))
    if extent > known:
        lines.append((*line([UNMEASURED], "not measured", extent - known, 1)[:3], ""))
    return lines


def scale_bar(longest: float, micrometres: bool) -> tuple[float, str]:
    longest = longest if micrometres else max(longest, 1)
    decade = 10.0 ** math.floor(math.log10(longest))
    length = decade * next((digit for digit in (5, 2) if digit * decade <= longest), 1)
    if not micrometres:
        return length, f"{length:,.0f} px"
    return length, f"{length:g} µm" if length < 1000 else f"{length / 1000:g} mm"


def _area(um2: float, whole: float) -> str:
    """The whole picture's area sets the unit and the decimals, so that the column lines up."""
    per, unit = (1, "µm²") if whole < 1e5 else (1e6, "mm²")
    decimals = max(3 - math.floor(math.log10(whole / per)), 0)
    amount, least = um2 / per, 10.0**-decimals
    if 0 < amount < least:
        return f"<{least:.{decimals}f} {unit}"
    return f"{amount:,.{decimals}f} {unit}"


def _shortened(name: str, longest: int) -> str:
    name = " ".join(name.split())
    return name if len(name) <= longest else f"{name[: longest - 1]}…"
