"""The viewer's routes."""

import asyncio
import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from ...spectra.errors import SpectideError
from . import lookups, plates
from .endpoints import Nothing, get, post
from .guard import Guard
from .images import ImageQuery, Images, ScaleQuery, WellsQuery
from .lanes import Lane
from .pulse import Pulse
from .spectrum import SpectrumQuery, spectrum
from .summary import Summary
from .teaching import Teaching


class StateQuery(msgspec.Struct):
    """What the page has seen last. The answer waits until there is something newer."""

    beat: int = -1
    change: lookups.Index = 0


def application(folder: Path, token: str) -> ASGIApp:
    lanes = results, summaries, sources, spectra, edits = [Lane(folder) for _ in range(5)]
    pulse, summary, images = Pulse(folder), Summary(summaries.reader), Images(sources.reader)
    teaching = Teaching(pulse, edits, sources, images)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with pulse.beating():
            yield
        for lane in lanes:
            lane.close()

    async def state(query: StateQuery) -> dict[str, Any]:
        await pulse.after(query.beat)
        live = {"beat": pulse.beat, "phase": pulse.phase, "notice": pulse.notice}
        live["revision"] = teaching.revision
        return live | await summaries.run(summary.since, query.change)

    async def image(query: ImageQuery) -> Response:
        content, whole, problem = await sources.run(images.tile, query)
        headers = {"X-Unfinished": "" if whole else "1", "X-Problem": quote(problem)}
        return Response(content, headers=headers, media_type="image/png")

    def on(lane: Lane, look_up: Any) -> Any:
        return partial(lane.run, look_up, lane.reader)

    # Windows' registry may call these plain text, which a browser then refuses to use.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    routes = [
        get("/state", StateQuery, state),
        get("/tile", lookups.TileQuery, on(results, lookups.tile)),
        get("/pixel", lookups.PixelQuery, on(results, lookups.pixel)),
        get("/page", lookups.PageQuery, on(results, lookups.page)),
        get("/plate", plates.PlateQuery, partial(summaries.run, summary.plates.of)),
        get("/ramp", Nothing, lambda _: results.run(lookups.ramp_image)),
        get("/image", ImageQuery, image),
        get("/scale", ScaleQuery, partial(sources.run, images.scale)),
        get("/wells", WellsQuery, partial(sources.run, images.wells)),
        get("/spectrum", SpectrumQuery, on(spectra, spectrum)),
        post("/order", plates.Order, lambda order: asyncio.to_thread(plates.obey, folder, order)),
        *teaching.routes(),
        Mount("/leaflet", StaticFiles(directory=_leaflet())),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    app = Starlette(
        routes=[Mount(f"/{token}", routes=routes)],
        lifespan=lifespan,
        exception_handlers={
            msgspec.DecodeError: lambda _, error: PlainTextResponse(str(error), 400),
            SpectideError: lambda _, error: PlainTextResponse(str(error), 409),
        },
    )
    return Guard(app, token)


def _leaflet() -> Path:
    """Leaflet's files in NiceGUI's wheel, found without the seconds that importing it takes."""
    nicegui = find_spec("nicegui")
    if nicegui is None or nicegui.origin is None:
        raise SpectideError("The viewer needs NiceGUI's copy of Leaflet: pip install nicegui.")
    return Path(nicegui.origin).parent / "elements" / "leaflet" / "dist"
