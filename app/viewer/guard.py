"""Who may talk to the viewer, and what its pages may load."""

from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

RESPONSE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """The token is the first part of every path: a cookie would go to every port of the host."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(RESPONSE_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] != "lifespan" and not self._allows(scope):
            app = PlainTextResponse("Open the address that Spectide printed.", 403)
        await app(scope, receive, send_with_headers)

    def _allows(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        token = scope["path"].removeprefix("/").partition("/")[0]
        return (
            host.partition(":")[0] in ("127.0.0.1", "localhost")  # any port, for an SSH tunnel
            and headers.get("origin", f"http://{host}") == f"http://{host}"
            and compare_digest(token.encode(errors="replace"), self._token)
        )
