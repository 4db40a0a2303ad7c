import http.client
import json
import socket
import subprocess
import sys
from contextlib import closing
from urllib.parse import urlsplit

import psutil
import pytest

from spectide import SpectideError
from spectide.app.viewer.launch import viewer
from tests.stream.journals import started, tile, written


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with started(tmp_path_factory.mktemp("run"), 2, 2) as journal:
        journal.commit([tile([[0, 1]])])
        with viewer(journal.folder, browser=False) as url:
            yield journal, urlsplit(url)


def get(url, path, body=None, **headers):
    with closing(http.client.HTTPConnection(url.netloc, timeout=60)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers=headers)
        response = connection.getresponse()
        return response.status, response.headers, response.read()


@pytest.mark.parametrize("route", ["", "main.js", "leaflet/index.js", "state", "page"])
def test_every_request_needs_the_token_and_our_host_and_origin(served, route):
    _, url = served
    status, headers, _ = get(url, url.path + route)
    assert status == 200
    assert headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert get(url, f"/{route}")[0] == 403
    assert get(url, f"{url.path[:-2]}/{route}")[0] == 403
    assert get(url, url.path + route, Host="viewer.invalid")[0] == 403
    assert get(url, url.path + route, Origin="http://viewer.invalid")[0] == 403


@pytest.mark.parametrize("route", ["regions/add", "regions/delete", "train", "apply", "order"])
def test_a_change_needs_a_post_that_passes_the_same_guard(served, route):
    journal, url = served
    drawn = {"picture": "slide", "label": "a", "polygons": [[[[0, 0], [2, 0], [2, 2]]]]}
    body = json.dumps(drawn)
    assert get(url, f"/{route}", body)[0] == 403
    assert get(url, url.path + route, body, Host="viewer.invalid")[0] == 403
    assert get(url, url.path + route, body, Origin="null")[0] == 403
    assert get(url, url.path + route)[0] in (404, 405)
    assert get(url, url.path + route, "{")[0] == 400
    assert get(url, url.path + route, body.ljust(2**20 + 1))[0] == 413
    assert not (journal.folder / "regions.geojson").exists()


def test_only_a_runs_own_models_can_be_downloaded(served):
    _, url = served
    assert get(url, f"{url.path}model.onnx?digest=a1")[2] == b"the model's file"
    assert get(url, f"{url.path}model.onnx?digest=b2")[0] == 404
    assert get(url, f"{url.path}model.onnx?digest=..%2Fa1")[0] == 400


def test_bad_queries_are_refused(served):
    _, url = served
    assert get(url, f"{url.path}tile?picture=slide&level=99&row=0&col=0")[0] == 400
    assert get(url, f"{url.path}tile?picture=other&level=0&row=0&col=0")[0] == 404
    assert get(url, f"{url.path}pixel?picture=slide&row=x&col=0")[0] == 400


def test_a_page_that_fell_behind_catches_up_in_one_small_answer(served):
    journal, url = served
    seen = json.loads(get(url, f"{url.path}state")[2])
    journal.commit(tile([[2]], row) for row in range(2000))
    body = get(url, f"{url.path}state?beat={seen['beat']}&change={seen['change']}")[2]
    state = json.loads(body)
    assert len(body) < 2000
    assert state["changed"] is None
    assert state["pictures"][0]["classes"] == [1, 1, 1999]  # the first was there already


def test_a_busy_port_and_a_wrong_folder_are_refused(tmp_path):
    with pytest.raises(SpectideError, match="not a run folder"), viewer(tmp_path, browser=False):
        pass
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = viewer(written(tmp_path), port=taken.getsockname()[1], browser=False)
        with pytest.raises(SpectideError, match="--port"), busy:
            pass


def test_view_listens_on_loopback_and_dies_with_its_parent(tmp_path):
    command = [sys.executable, "-m", "spectide", "view", written(tmp_path), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as parent:
        try:
            url = urlsplit(parent.stdout.readline().split()[-1])
            assert get(url, f"{url.path}state")[0] == 200
            child = psutil.Process(parent.pid).children(recursive=True)[-1]
            listening = [c.laddr for c in child.net_connections() if c.status == "LISTEN"]
            assert listening == [("127.0.0.1", url.port)]
        finally:
            parent.kill()
    for _ in range(600):
        try:
            if child.status() == psutil.STATUS_ZOMBIE:
                break
            child.wait(0.05)
        except psutil.NoSuchProcess:
            break
        except psutil.TimeoutExpired:
            continue
    else:
        pytest.fail("the viewer outlived its parent")
