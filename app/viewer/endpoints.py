"""Routes with typed questions. Whatever changes anything is a POST of bounded size."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

Query = TypeVar("Query")
MOST_BYTES = 1 << 20


class Nothing(msgspec.Struct):
    pass


def get(path: str, kind: type[Query], answer: Callable[[Query], Awaitable[Any]]) -> Route:
    async def endpoint(request: Request) -> Response:
        return _response(await answer(query_of(request, kind)))

    return Route(path, endpoint)


def post(
    path: str, kind: type[Query], act: Callable[[Query], Awaitable[Any]], most: int = MOST_BYTES
) -> Route:
    async def endpoint(request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > most:
                raise HTTPException(413, "That is too large. Send fewer or simpler regions.")
        return _response(await act(msgspec.json.decode(body, type=kind)))

    return Route(path, endpoint, methods=["POST"])


def query_of(request: Request, kind: type[Query]) -> Query:
    return msgspec.convert(dict(request.query_params), kind, strict=False)


def _response(answer: object) -> Response:
    if isinstance(answer, Response):
        return answer
    if isinstance(answer, bytes):
        return Response(answer, media_type="image/png")
    return Response(msgspec.json.encode(answer), media_type="application/json")
