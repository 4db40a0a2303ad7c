import csv
import json

import numpy as np
import pandas as pd
import pytest
import shapely
import spectral
import tifffile
from PIL import Image

from spectide import SpectideError, open_run
from spectide.app.exports import tables
from spectide.app.exports.exporting import FORMATS, export_run
from spectide.spectra.block import Picture
from tests.stream.journals import (
    BLUE,
    GREEN,
    L_SHAPE,
    ORANGE,
    StoredModel,
    file,
    prediction,
    serpentine_l,
    started,
    tile,
    written,
)

L_COLOURS = np.array([BLUE, ORANGE, GREEN, (244, 243, 238)])[L_SHAPE]
L_NAMES = np.array(["stroma", "tumour", "gland", "empty"])[L_SHAPE]


@pytest.fixture(params=["serpentine", "tiles"])
def l_run(request, tmp_path):
    with started(tmp_path / "run", *([3, 5] if request.param == "tiles" else [])) as journal:
        halves = [tile(L_SHAPE[2:], 2), tile(L_SHAPE[:2, 3:], 0, 3), tile(L_SHAPE[:2, :3])]
        journal.commit(halves if request.param == "tiles" else [serpentine_l()])
    return journal.folder


@pytest.mark.parametrize(("name", "read"), [("l.csv", pd.read_csv), ("l.parquet", pd.read_parquet)])
def test_the_l_as_a_table(l_run, tmp_path, monkeypatch, name, read):
    monkeypatch.setattr(tables, "ROWS_AT_ONCE", 4)
    table = read(*export_run(l_run, tmp_path / name, probabilities=True))
    picture = table.pivot(index="row", columns="col", values="label").fillna("")
    assert picture.to_numpy().ravel().tolist() == prediction(L_SHAPE).label.tolist()
    results = open_run(l_run).results(probabilities=True)
    assert list(table) == list(results)
    np.testing.assert_allclose(table.select_dtypes("number"), results.select_dtypes("number"), 1e-5)


def test_the_l_as_png(l_run, tmp_path):
    with Image.open(*export_run(l_run, tmp_path / "bare.png", bare=True)) as image:
        np.testing.assert_array_equal(np.asarray(image)[..., :3], L_COLOURS)
    with Image.open(*export_run(l_run, tmp_path / "figure.png")) as image:
        figure = np.asarray(image)[..., :3]
    top, left = np.argwhere((figure[:, :1000] == ORANGE).all(axis=2))[0]
    drawn = figure[top : top + 3 * 307, left : left + 5 * 307]
    np.testing.assert_array_equal(drawn, L_COLOURS.repeat(307, 0).repeat(307, 1))
    assert (figure[:, left + 5 * 307 :] == GREEN).all(axis=2).any()  # in the legend
    bar = (figure[top + 3 * 307 + 44, left:] == (23, 34, 46)).all(axis=1).argmin()
    assert bar == pytest.approx(5 / 5.5 * 307, abs=1)  # 5 µm


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # spectral leaves its file open
def test_the_l_as_envi(l_run, tmp_path):
    header, _ = export_run(l_run, tmp_path / "l.hdr")
    assert export_run(l_run, tmp_path / "l.img")[0] == header
    image = spectral.envi.open(header)
    values = image.read_band(0)
    np.testing.assert_array_equal(np.array(image.metadata["class names"])[values], L_NAMES)
    lookup = np.array(image.metadata["class lookup"], int).reshape(-1, 3)
    np.testing.assert_array_equal(lookup[values], L_COLOURS)
    image.fid.close()


def test_the_l_as_ome_tiff(l_run, tmp_path):
    (path,) = export_run(l_run, tmp_path / "l.ome.tif")
    with Image.open(path) as image:
        np.testing.assert_array_equal(image.convert("RGB"), L_COLOURS)
        number, description = image.getpixel((3, 2)), image.tag_v2[270]
    assert 'PhysicalSizeX="5.5"' in description
    assert f'<M K="{number}">gland</M>' in description


def test_the_l_as_geojson(l_run, tmp_path):
    (path,) = export_run(l_run, tmp_path / "l.geojson")
    features = json.loads(path.read_text())["features"]
    rows, cols = np.indices(L_SHAPE.shape) + 0.5
    assert len(features) == 4
    for feature in features:
        region = shapely.geometry.shape(feature["geometry"])
        assert region.is_valid
        expected = feature["properties"]["classification"]["name"] == L_NAMES
        np.testing.assert_array_equal(shapely.contains_xy(region, cols, rows), expected)


def test_a_pyramids_levels_sample_the_map_and_uncertain_stands_apart(tmp_path):
    truth = np.random.default_rng(0).integers(0, 3, (301, 1030))
    run = written(tmp_path / "run", tile(truth[:150]), tile(truth[150:], 150, confidence=0.5))
    expected = truth + np.where(np.arange(301) < 150, 1, 4)[:, None]
    with tifffile.TiffFile(*export_run(run, tmp_path / "m.ome.tif")) as tiff:
        levels = [level.asarray() for level in tiff.series[0].levels]
    assert len(levels) == 4
    for number, level in enumerate(levels):
        np.testing.assert_array_equal(level, expected[:: 2**number, :: 2**number])


@pytest.mark.parametrize("answers", [[], [tile([[-1, -1]])], [tile([[-1, 0]])]])
def test_a_map_with_one_label_or_none_exports(tmp_path, answers):
    with started(tmp_path / "run", 1, 2, pixel_um=None) as journal:
        journal.commit(answers)
    for name in FORMATS:
        paths = export_run(journal.folder, tmp_path / f"{name}.out", name)
        assert all(path.stat().st_size for path in paths)


def test_names_stay_text(tmp_path):
    names = ["=1+1", "<b>x</b>", "a'}); b", 'a,"b"\r\nc', "@x", " +y", "007", "-5.2", "腫瘍 $^$"]
    model = StoredModel(classes=("=cmd()", "腫瘍 $^$", "c"))
    answer = file("-a.csv", [0] * 9, {"=name": names}, model=model, grid=(3, 3))
    run = written(tmp_path / "run", answer, model=model)
    (path,) = export_run(run, tmp_path / "out.csv")
    with path.open(encoding="utf-8-sig", newline="") as text:
        rows = list(csv.DictReader(text))
    guarded = {"=1+1", "@x", " +y"}
    assert [row["'=name"] for row in rows] == ["'" * (name in guarded) + name for name in names]
    assert (rows[0]["source"], rows[0]["label"]) == ("'-a.csv", "'=cmd()")
    assert export_run(run, tmp_path / "out.png")[0].is_file()


def test_several_pictures_get_a_file_each(tmp_path):
    with started(tmp_path / "run", 1, 1) as journal:
        journal.add_picture(Picture("second", "../b", 1, 2))
        journal.commit([tile([[0]]), tile([[1, 1]], picture="second")])
    paths = export_run(journal.folder, tmp_path / "m.png", bare=True)
    assert paths == [tmp_path / "m-1-slide.png", tmp_path / "m-2-b.png"]
    table = pd.read_csv(*export_run(journal.folder, tmp_path / "b.csv", picture="../b"))
    assert table.label.tolist() == ["tumour"] * 2
    with pytest.raises(SpectideError, match=r"no picture 'c'.*'slide'"):
        export_run(journal.folder, tmp_path / "m.png", picture="c")


def test_records_are_never_replaced(tmp_path):
    source, header = tmp_path / "spectra.csv", tmp_path / "mosaic.dmt"
    for path in (source, header):
        path.write_text("raw")
    (tmp_path / "link.csv").hardlink_to(source)
    run = written(tmp_path / "run", file(source, [0]))
    for path in (
        source,
        header,
        tmp_path / "link.csv",
        run / "journal.sqlite",
        run / "models/a1.onnx",
    ):
        before = path.read_bytes()
        with pytest.raises(SpectideError, match="left as it is"):
            export_run(run, path, "csv")
        assert path.read_bytes() == before


def test_an_export_that_fails_leaves_the_earlier_one(tmp_path, monkeypatch):
    run = written(tmp_path / "run", tile([[0]]))
    (path,) = export_run(run, tmp_path / "out" / "r.csv")
    before = path.read_bytes()

    def disk_full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(tables, "_cells", disk_full)
    with pytest.raises(OSError, match="No space"):
        export_run(run, path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def test_the_command(tmp_path, cli):
    run = written(tmp_path / "run", file("a.0", [1], {"plate": ["P1"], "well": ["A05"]}))
    assert "r.csv" in cli("export", run, "--format", "csv", "-o", tmp_path / "r.csv").stdout
    assert (tmp_path / "r.csv").read_text("utf-8-sig").splitlines() == [
        "source,plate,well,label,confidence,status,reason,model",
        "a.0,P1,A05,tumour,0.9,ok,,a1",
    ]
    assert "no picture" in cli("export", run, "-o", tmp_path / "r.png", status=2).stderr
