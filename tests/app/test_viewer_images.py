from io import BytesIO

import numpy as np
import pytest
from matplotlib import colormaps
from PIL import Image

from spectide import SpectideError
from spectide.app.runs.pipeline import Settings, classify_inputs
from spectide.app.viewer import images, planes
from spectide.app.viewer.images import ImageQuery, Images, ScaleQuery
from spectide.spectra.block import Place
from spectide.stream.journal.reader import JournalReader
from tests.agilent_files import tile_path, write_mosaic
from tests.live_runs import AXIS, slide, small_model

CUBE = slide(32, 48)
CUBE[:2, :5] = 0.001
BAND, OTHER = f"{AXIS[20]:.0f}", f"{AXIS[40]:.0f}"


@pytest.fixture
def layers(tmp_path):
    write_mosaic(tmp_path / "tiles", CUBE, 16)
    classify_inputs([tmp_path / "tiles"], small_model(), tmp_path / "run", Settings(workers=1))
    with JournalReader(tmp_path / "run") as reader:
        yield Images(reader), reader.pictures()[0].key


def pixels(content):
    return np.asarray(Image.open(BytesIO(content)))


def test_bands_and_areas_match_numpy_at_every_level_within_a_small_cache(layers, monkeypatch):
    layer, key = layers
    monkeypatch.setattr(planes, "MOST_BYTES", 3000)
    part, x = CUBE[..., 10:31], AXIS[10:31]
    area = np.trapezoid(part - np.linspace(part[..., 0], part[..., -1], 21, axis=-1), x)
    for step in (1, 2, 4, 8, 16, 32):
        wanted = [BAND, f"{x[-1]:.1f} – {x[0]:.1f}".replace(".", ",")]
        found, whole, problem = layer.planes.within(Place(key, 0, 0, 32, 48), step, wanted)
        assert (whole, problem) == (True, "")
        np.testing.assert_array_equal(found[0], CUBE[::step, ::step, 20])
        np.testing.assert_allclose(found[1], area[::step, ::step], atol=1e-4)
        assert sum(plane.nbytes for plane in layer.planes._planes.values()) <= 3000  # noqa: SLF001


def test_a_ratio_is_scaled_to_the_tissue_and_blank_over_substrate(layers, monkeypatch):
    layer, key = layers
    monkeypatch.setattr(images, "PATIENCE", np.inf)
    scale = layer.scale(ScaleQuery(key, BAND, OTHER, ratio=True))
    ratio, tissue = CUBE[..., 20] / CUBE[..., 40], CUBE[..., 40] > 0.01
    low, high = np.quantile(ratio[tissue], (0.02, 0.98))
    assert (scale["low"], scale["high"]) == pytest.approx((low, high))
    query = ImageQuery(key, 0, 0, 0, BAND, OTHER, low, high, scale["floor"])
    shown = pixels(layer.tile(query)[0]).astype(int)
    expected = colormaps["viridis"]((ratio - low) / (high - low), bytes=True)
    assert np.abs(shown[:32, :48] - expected)[tissue].max() <= 3
    assert (shown[:2, :5] == (244, 243, 238, 255)).all()
    assert not shown[32:].any()
    for text, why in [("amide", "is no band"), ("4000", "outside"), (f"{BAND}-{BAND}", "fewer")]:
        with pytest.raises(SpectideError, match=why):
            layer.scale(ScaleQuery(key, text))


def test_a_slow_tile_comes_in_parts_and_a_lost_file_is_named(layers, tmp_path, monkeypatch):
    layer, key = layers
    monkeypatch.setattr(images, "PATIENCE", 0)
    tile_path(tmp_path / "tiles", 0, 0).unlink()
    answers = [layer.tile(ImageQuery(key, 0, 0, 0, BAND)) for _ in range(5)]
    assert [np.count_nonzero(pixels(image)[..., 3]) // 256 for image, *_ in answers] == [
        1,
        2,
        3,
        4,
        5,
    ]
    assert not answers[0][1]
    _, whole, problem = layer.tile(ImageQuery(key, 0, 0, 0, BAND))
    assert whole
    assert "slide_0000_0000.dmd" in problem
    assert layer.scale(ScaleQuery(key, BAND))["high"] > 1


@pytest.mark.parametrize("finite", [0, 1])
def test_a_map_with_one_finite_pixel_or_none_is_drawn(tmp_path, finite):
    cube = np.full_like(CUBE[:16, :16], np.nan)
    cube[3, :finite] = CUBE[3, :finite]
    write_mosaic(tmp_path / "tiles", cube, 16)
    classify_inputs([tmp_path / "tiles"], small_model(), tmp_path / "run", Settings(workers=1))
    with JournalReader(tmp_path / "run") as reader:
        layer, key = Images(reader), reader.pictures()[0].key
        scale = layer.scale(ScaleQuery(key, ratio=True))
        query = ImageQuery(key, 0, 0, 0, *map(scale.get, ("band", "over", "low", "high", "floor")))
        assert np.count_nonzero(pixels(layer.tile(query)[0])[..., 3]) == finite
