"""The endpoints /health and /metrics, which need no viewer."""

import json
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from prometheus_client import CollectorRegistry, ProcessCollector, make_wsgi_app
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from ...spectra.errors import SpectideError
from ...stream.remote.keys import endpoint
from .health import Health


class _Figures:
    def __init__(self, health: Health) -> None:
        self._health = health

    def collect(self) -> Iterator[Metric]:
        health, notice = self._health, self._health.notice
        yield CounterMetricFamily("spectide_blocks", "Tiles and files committed", notice.blocks)
        yield CounterMetricFamily("spectide_spectra", "Spectra classified", notice.spectra)
        for name, meaning, value in (
            ("healthy", "1 while /health finds no problem", not any(health.problems())),
            ("paused", "1 while the run is paused", notice.paused),
            ("workers", "Workers that are ready", notice.workers),
            ("backlog_blocks", "Blocks found and not yet committed", notice.backlog),
            ("reclassifying_blocks", "Blocks that await the model in use", notice.reclassifying),
            ("latency_seconds", "From the latest block's last byte to its commit", notice.latency),
        ):
            if value is not None:
                yield GaugeMetricFamily(f"spectide_{name}", meaning, value)
        results = GaugeMetricFamily("spectide_results", "Current results", labels=["status"])
        for status, count in health.counts.items():
            results.add_metric([status.text], count)
        yield results
        messages = CounterMetricFamily("spectide_messages", "Lines logged", labels=["level"])
        for level, count in health.remarks.items():
            messages.add_metric([level], count)
        yield messages


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # where it would let two runs share a port

    def handle_error(self, *_: object) -> None:
        """A monitor that hangs up is no news."""


class _Handler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, *_: object) -> None:
        """A line for each request would bury the run's own."""


@contextmanager
def serving_metrics(address: str, health: Health) -> Iterator[str]:
    """Gives the URL that the two paths follow."""
    host, _, port = endpoint(address).removeprefix("tcp://").rpartition(":")
    try:
        server = make_server(host, int(port), _application(health), _Server, _Handler)
    except OSError as error:
        raise SpectideError(
            f"Cannot serve metrics at {host}:{port}: {error.strerror}. Give --metrics a free "
            "port, alone or after an IPv4 address of this computer."
        ) from error
    with server:
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield f"http://{host}:{server.server_port}"
        finally:
            server.shutdown()


def _application(health: Health) -> WSGIApplication:
    registry = CollectorRegistry()
    registry.register(_Figures(health))
    ProcessCollector(registry=registry)
    metrics: WSGIApplication = make_wsgi_app(registry)

    def application(request: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        if request["PATH_INFO"] == "/metrics":
            return metrics(request, respond)
        if request["PATH_INFO"] != "/health":
            respond("404 Not Found", [("Content-Type", "text/plain")])
            return [b"Ask for /health or /metrics.\n"]
        problems = list(health.problems())
        status = "503 Service Unavailable" if problems else "200 OK"
        respond(status, [("Content-Type", "application/json")])
        return [json.dumps({"healthy": not problems, "problems": problems}).encode()]

    return application
