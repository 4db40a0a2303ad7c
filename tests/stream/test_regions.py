import json

import numpy as np
import pytest
import shapely
from shapely.geometry import shape

import spectide
from spectide.app.runs.pipeline import Settings, classify_inputs
from spectide.models.recipe import load_recipe
from spectide.models.training.by_region import train_by_region
from spectide.spectra.block import Place
from spectide.stream.regions import Region, from_geojson, load_regions, save_regions, to_geojson
from tests.agilent_files import write_mosaic
from tests.live_runs import RECIPE, small_model, spectra_of

TRUTH = np.arange(48)[None].repeat(32, 0) // 16
SQUARE = [[[0, 0], [4, 0], [4, 4], [0, 4], [0, 0]]]


def box(picture, label, left, top, right, bottom):
    ring = [[left, top], [right, top], [right, bottom], [left, bottom]]
    return Region(picture, label, [[ring]], f"{label} at {top}")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("regions")
    write_mosaic(folder / "tiles", spectra_of(TRUTH), 16)
    classify_inputs([folder / "tiles"], small_model(), folder / "run", Settings(workers=1))
    return folder / "run", spectide.open_run(folder / "run").pictures[0].key


@pytest.mark.parametrize("seed", range(8))
def test_a_region_covers_the_pixels_whose_centres_shapely_finds_inside(seed):
    random = np.random.default_rng(seed)
    discs = [shapely.Point(*random.uniform(0, 90, 2)).buffer(random.uniform(5, 25)) for _ in "1234"]
    area = shapely.union_all(discs).difference(discs[0].centroid.buffer(3))
    feature = {"geometry": area.__geo_interface__, "properties": {"classification": {"name": "a"}}}
    [region], _ = from_geojson(json.dumps(feature).encode())
    row, col = np.mgrid[7:107, 11:81] + 0.5
    assert (region.covers(Place("", 7, 11, 100, 70)) == shapely.contains_xy(area, col, row)).all()
    assert region.area == pytest.approx(area.area)
    assert shape(json.loads(to_geojson([region]))["features"][0]["geometry"]).equals(area)


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
@pytest.mark.parametrize("wrapped", [True, False])
def test_qupaths_forms_are_read(start, wrapped):
    polygon = {"type": "Polygon", "coordinates": SQUARE, "plane": {"c": -1, "z": 0, "t": 0}}
    features = [
        {"type": "Feature", "id": "PathAnnotationObject", "geometry": geometry, "properties": given}
        for geometry, given in [
            (polygon, {"classification": {"name": "Tumor", "colorRGB": -3670016}}),
            (polygon, {"classification": {"names": ["Tumor", "Positive"], "color": [1, 2, 3]}}),
            (polygon, {"objectType": "annotation"}),
            ({"type": "Point", "coordinates": [1, 2]}, {"classification": {"name": "Tumor"}}),
        ]
    ]
    whole = {"type": "FeatureCollection", "features": features} if wrapped else features
    regions, others = from_geojson(start + json.dumps(whole, indent=2).encode())
    assert ([region.label for region in regions], others) == (["Tumor", "Tumor: Positive"], 2)


@pytest.mark.parametrize("content", [b"", b"\x1f\x8b\x08", b"3", b"{}", b'{"features": [1]}'])
def test_other_files_are_refused(content):
    with pytest.raises(spectide.SpectideError, match="not GeoJSON"):
        from_geojson(content)


def test_an_annotated_run_gives_the_spectra_under_its_regions(run):
    folder, key = run
    regions = [box(key, "outer", -5, 10, 40, 20), box(key, "inner", 14, 12, 18, 15)]
    save_regions(folder, regions)
    assert [region.id for region in load_regions(folder)] == [region.id for region in regions]
    spectra = spectide.annotated_spectra(folder)
    meta = spectra.meta
    assert meta.label.value_counts().to_dict() == {"outer": 388, "inner": 12}
    assert set(meta.col[meta.label == "inner"]) == {14, 15, 16, 17}
    np.testing.assert_array_equal(spectra.values, spectra_of(TRUTH)[meta.row, meta.col])
    thinned = spectide.annotated_spectra(folder, most=100)
    assert thinned.meta.label.value_counts().to_dict() == {"outer": 88, "inner": 12}
    assert "thinned" in thinned.notes[-1]


def test_a_wrongly_named_region_shows_and_a_lone_one_claims_nothing(run):
    folder, key = run
    regions = [
        box(key, name, x, y, x + 8, y + 6) for name, x in [("a", 0), ("b", 16)] for y in (0, 8, 16)
    ]
    wrong, lone = box(key, "a", 18, 26, 21, 29), box(key, "c", 34, 0, 44, 9)
    save_regions(folder, [*regions, wrong, lone])
    model, scores = train_by_region(spectide.annotated_spectra(folder), load_recipe(RECIPE), [])
    scores = {score.region: score for score in scores}
    assert (scores[wrong.id].accuracy, scores[wrong.id].taken_for) == (0, "b")
    assert min(scores[region.id].accuracy for region in regions) > 0.9
    assert scores[lone.id].accuracy is None
    assert model.classes == ["a", "b", "c"]
    assert model.card.validation is None
    assert model.card.training.warnings[0].startswith("c has only one region")
