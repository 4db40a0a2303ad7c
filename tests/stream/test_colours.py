"""Colours as people with each dichromacy see them (Machado et al. 2009), in CAM02-UCS."""

import warnings

import numpy as np
import pytest

from spectide import Spectra, train
from spectide.app.simulations.slide import COLOURS
from spectide.models.colours import PALETTE, class_colours
from spectide.stream.maps import STATUS_COLOURS, UNLABELLED
from tests.live_runs import AXIS, RECIPE, spectra_of

with warnings.catch_warnings(action="ignore"):  # its docstrings have bad escapes
    from colorspacious import cspace_convert

WITHOUT_LABEL = [STATUS_COLOURS[status] for status in UNLABELLED]


def least_difference(colours):
    normal = np.array([list(bytes.fromhex(colour[1:])) for colour in colours]) / 255
    kinds = ("protanomaly", "deuteranomaly", "tritanomaly")
    eyes = [{"name": "sRGB1+CVD", "cvd_type": kind, "severity": 100} for kind in kinds]
    seen = [normal, *(cspace_convert(normal, eye, "sRGB1").clip(0, 1) for eye in eyes)]
    places = cspace_convert(np.array(seen), "sRGB1", "CAM02-UCS")
    first, second = np.triu_indices(len(colours), 1)
    return np.linalg.norm(places[:, first] - places[:, second], axis=-1).min()


@pytest.mark.parametrize(
    ("colours", "least"),
    [
        ([*PALETTE[:7], *WITHOUT_LABEL], 14),
        ([*PALETTE, *WITHOUT_LABEL], 10),
        ([*COLOURS.values(), *WITHOUT_LABEL], 13),
        (list(STATUS_COLOURS.values()), 14),
    ],
)
def test_colours_stay_apart_for_colour_blind_users(colours, least):
    assert least_difference(colours) >= least


def test_the_measure_catches_red_beside_green():
    assert least_difference(["#d62728", "#2ca02c"]) < 10


def test_models_get_these_colours_and_none_twice():
    classes = np.arange(60) % 3
    spectra = Spectra(spectra_of(classes), AXIS, {"label": classes})
    assert train(spectra, RECIPE, group=None, validate=False).colours == list(PALETTE[:3])
    assert len(set(class_colours([str(n) for n in range(40)], {"9": PALETTE[0]}))) == 40
