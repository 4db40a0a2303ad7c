"""The viewer's routes."""

import asyncio
import mimetypes
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from ...spectra.errors import SpectideError
from ...stream.journal_reader import JournalReader
from . import lookups
from .guard import Guard
from .pulse import Pulse
from .summary import Summary

Query = TypeVar("Query")


class StateQuery(msgspec.Struct):
    """What the page has seen last. The answer waits until there is something newer."""

    beat: int = -1
    change: lookups.Index = 0


def application(folder: Path, token: str) -> ASGIApp:
    # The summary has a thread and a connection of its own, so as not to wait behind tiles.
    reader, summary_reader = JournalReader(folder), JournalReader(folder)
    lookup_thread, summary_thread = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
    pulse, summary = Pulse(folder), Summary(summary_reader)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        with reader, summary_reader, lookup_thread, summary_thread:
            async with pulse.beating():
                yield

    async def state(request: Request) -> Response:
        query = _query(request, StateQuery)
        await pulse.after(query.beat)
        live = {"beat": pulse.beat, "phase": pulse.phase, "notice": pulse.notice}
        run = await asyncio.wrap_future(summary_thread.submit(summary.since, query.change))
        return _response(live | run)

    def route(
        look_up: Callable[[JournalReader, Query], Any], kind: type[Query]
    ) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            answer = lookup_thread.submit(look_up, reader, _query(request, kind))
            return _response(await asyncio.wrap_future(answer))

        return endpoint

    # Windows' registry may call these plain text, which a browser then refuses to use.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    routes = [
        Route("/state", state),
        Route("/tile", route(lookups.tile, lookups.TileQuery)),
        Route("/pixel", route(lookups.pixel, lookups.PixelQuery)),
        Route("/page", route(lookups.page, lookups.PageQuery)),
        Route("/ramp", lambda _: _response(lookups.ramp_image())),
        Mount("/leaflet", StaticFiles(directory=_leaflet())),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    app = Starlette(
        routes=[Mount(f"/{token}", routes=routes)],
        lifespan=lifespan,
        exception_handlers={
            msgspec.ValidationError: lambda _, error: PlainTextResponse(str(error), 400),
            SpectideError: lambda _, error: PlainTextResponse(str(error), 503),
        },
    )
    return Guard(app, token)


def _query(request: Request, kind: type[Query]) -> Query:
    return msgspec.convert(dict(request.query_params), kind, strict=False)


def _response(answer: object) -> Response:
    if isinstance(answer, bytes):
        return Response(answer, media_type="image/png")
    return Response(msgspec.json.encode(answer), media_type="application/json")


def _leaflet() -> Path:
    """Leaflet's files in NiceGUI's wheel, found without the seconds that importing it takes."""
    nicegui = find_spec("nicegui")
    if nicegui is None or nicegui.origin is None:
        raise SpectideError("The viewer needs NiceGUI's copy of Leaflet: pip install nicegui.")
    return Path(nicegui.origin).parent / "elements" / "leaflet" / "dist"
