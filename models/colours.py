"""The colours that classes get unless a recipe chooses them."""

from collections.abc import Mapping
from colorsys import hls_to_rgb

# Okabe and Ito's seven, shifted until each also differs from the statuses' colours under
# protanopia, deuteranopia and tritanopia. Five more follow, which lie a little closer.
PALETTE = (
    *("#1e6996", "#e1a51e", "#00a569", "#c35a00", "#78d2ff", "#b47896", "#ffe100"),
    *("#3c0fa5", "#a5d287", "#871e69", "#693c0f", "#b496c3"),
)


def class_colours(classes: list[str], chosen: Mapping[str, str]) -> list[str]:
    hues = (hls_to_rgb(index * 0.618 % 1, 0.55, 0.6) for index in range(len(classes) + len(chosen)))
    further = ["#" + bytes(round(255 * part) for part in hue).hex() for hue in hues]
    taken = {colour.lower() for colour in chosen.values()}
    free = (colour for colour in (*PALETTE, *further) if colour not in taken)
    return [chosen[name].lower() if name in chosen else next(free) for name in classes]
