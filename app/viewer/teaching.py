"""The routes for drawing, training and applying."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, Literal

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from ...spectra.block import Place
from ...spectra.errors import SpectideError
from ...stream.regions import load_regions, to_geojson
from . import drawing
from .endpoints import Nothing, get, post, query_of
from .images import Images
from .lanes import Lane
from .lookups import Index, picture_named
from .patches import patches
from .pulse import Pulse
from .shelf import Digest, Shelf
from .trainer import Trainer

MOST_GEOJSON = 16 << 20
NOT_FOR_SLIDES = ("blood-", "mrs-")


class Training(Struct):
    recipe: str = ""


class Clustering(Struct):
    picture: str
    method: Literal["k-means", "hca", "fuzzy"]
    clusters: int


class Pick(Struct):
    picture: str
    row: Index
    col: Index
    clusters: Digest
    label: drawing.Label
    others: bool = False


class Chosen(Struct):
    digest: Digest


class Teaching:
    """`revision` counts the changes, by which every open page knows to ask again."""

    def __init__(self, pulse: Pulse, edits: Lane, sources: Lane, images: Images) -> None:
        self.revision = 0
        self._pulse, self._edits, self._sources, self._images = pulse, edits, sources, images
        self._folder = edits.reader.folder
        self._shelf, self._trainer = Shelf(self._folder), Trainer()
        self._applying = asyncio.Lock()

    def routes(self) -> list[Route]:
        def edit(change: Callable[..., Any]) -> Callable[[Any], Awaitable[Any]]:
            return lambda given: self._changing(self._edits.run(change, self._edits.reader, given))

        return [
            get("/workbench", Nothing, lambda _: self._edits.run(self._contents)),
            Route("/regions.geojson", self._geojson),
            Route("/model.onnx", self._model_file),
            post("/regions/add", drawing.Drawn, edit(drawing.add)),
            post("/regions/delete", drawing.Deletion, edit(drawing.delete)),
            post("/regions/rename", drawing.Renaming, edit(drawing.rename)),
            post("/regions/upload", drawing.Upload, edit(drawing.upload), MOST_GEOJSON * 4 // 3),
            post("/regions/pick", Pick, self._pick),
            post("/warm", Nothing, lambda _: asyncio.to_thread(self._trainer.start)),
            post("/train", Training, lambda asked: self._job("train", asked.recipe)),
            post("/clusters", Clustering, self._clusters),
            post("/apply", Chosen, self._apply),
        ]

    async def _changing(self, change: Awaitable[Any]) -> Any:
        answer = await change
        self.revision += 1
        self._pulse.poke()
        return answer

    def _contents(self) -> dict[str, Any]:
        from ...models.recipes.names import named_recipes

        recipes = [name for name in named_recipes() if not name.startswith(NOT_FOR_SLIDES)]
        contents = {"made": self._shelf.all(), "recipes": recipes}
        try:
            return contents | {"regions": drawing.listed(self._edits.reader)}
        except SpectideError as error:
            return contents | {"regions": [], "problem": str(error)}

    async def _job(self, name: str, *arguments: object) -> Any:
        job = asyncio.to_thread(self._trainer.do, name, self._folder, *arguments)
        return await self._changing(job)

    async def _clusters(self, asked: Clustering) -> Any:
        return await self._job("find_clusters", asked.picture, asked.method, asked.clusters)

    async def _pick(self, pick: Pick) -> None:
        def outlines() -> drawing.Drawn:
            picture_named(self._sources.reader, pick.picture)
            point = Place(pick.picture, pick.row, pick.col, 1, 1)
            count = len(self._shelf.model(pick.clusters).classes)
            found = patches(self._images.planes, point, pick.clusters, count, pick.others)
            return drawing.Drawn(pick.picture, pick.label, found, from_clusters=True)

        drawn = await self._sources.run(outlines)
        await self._changing(self._edits.run(drawing.add, self._edits.reader, drawn))

    async def _apply(self, chosen: Chosen) -> dict[str, int]:
        def apply() -> dict[str, int]:
            from ...stream.applying import apply_model

            return {"kept": len(apply_model(self._folder, self._shelf.model(chosen.digest)).kept)}

        async with self._applying:
            return await asyncio.to_thread(apply)

    def _geojson(self, request: Request) -> Response:
        key = query_of(request, drawing.Upload).picture
        regions = [region for region in load_regions(self._folder) if region.picture == key]
        return Response(to_geojson(regions), media_type="application/geo+json")

    def _model_file(self, request: Request) -> Response:
        path = self._shelf.path(query_of(request, Chosen).digest)
        return FileResponse(path) if path.is_file() else Response("No such model.", 404)
