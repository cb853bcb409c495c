"""The read-only HTTP server."""

import logging
import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from urllib.parse import parse_qsl
from wsgiref.types import StartResponse, WSGIEnvironment

from waitress import wasyncore
from waitress.server import create_server

from monitor.errors import UserError
from monitor.serve.access import refusal
from monitor.serve.board import Board
from monitor.serve.client import base_url
from monitor.serve.route import STARTING, Response, Route, plain
from monitor.serve.routes import ROUTES

_THREADS = 8
_SLOW_AT_ONCE = 4  # so the other threads are always free for scrapes and probes
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}

_log = logging.getLogger(__name__)


@contextmanager
def serving(board: Board) -> Iterator[str]:
    """Serves the board in the background, and yields the base URL."""
    listener = _listen(board.config.http.host, board.config.http.port)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns of each request that waits
    channels: dict[int, socket.socket] = {}
    server = create_server(
        _Application(board),
        map=channels,
        sockets=[listener],
        threads=_THREADS,
        ident="fraud-monitor",
        max_request_body_size=4096,
        max_request_header_size=65536,
        channel_timeout=60,
        asyncore_use_poll=True,
        outbuf_overflow=64 << 20,  # a larger answer goes through a temporary file, and the disk may be full
    )
    loop = threading.Thread(target=server.run, name="http", daemon=True)
    loop.start()
    try:
        yield base_url(board.config.http.host, listener.getsockname()[1])
    finally:
        server.task_dispatcher.shutdown(timeout=2)
        # The loop ends once it has no sockets, and only its own thread may close them.
        server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))  # type: ignore[union-attr]
        loop.join(timeout=2)


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UserError(
            f"Cannot serve HTTP on {host}:{port}: {str(error.strerror).partition(' (')[0].lower()}. "
            "Stop what is using that port, or change http.host or http.port."
        ) from None


class _Application:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._slow = threading.Semaphore(_SLOW_AT_ONCE)

    def __call__(self, request: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        response = self._respond(request)
        headers = {"Content-Type": response.content_type, "Content-Length": str(len(response.body))}
        start_response(
            f"{response.status.value} {response.status.phrase}",
            list({**headers, **_HEADERS, **response.headers}.items()),
        )
        return [] if request["REQUEST_METHOD"] == "HEAD" else [response.body]

    def _respond(self, request: WSGIEnvironment) -> Response:
        route = ROUTES.get(request["PATH_INFO"].rstrip("/") or "/")
        if not (route and route.probe) and (refused := refusal(self._board.config.http, request)):
            return refused
        if route is None:
            return plain(f"There is no such page. There are: {', '.join(ROUTES)}", HTTPStatus.NOT_FOUND)
        if request["REQUEST_METHOD"] not in ("GET", "HEAD"):
            return plain("The monitor is read-only.", HTTPStatus.METHOD_NOT_ALLOWED, {"Allow": "GET, HEAD"})
        if route.needs_snapshot and self._board.snapshot is None:
            return STARTING
        if not route.slow:
            return self._answer(route, request)
        if not self._slow.acquire(blocking=False):
            busy = "The monitor is busy with other requests for this page. Try again in a few seconds."
            return plain(busy, HTTPStatus.SERVICE_UNAVAILABLE, {"Retry-After": "5"})
        try:
            return self._answer(route, request)
        finally:
            self._slow.release()

    def _answer(self, route: Route, request: WSGIEnvironment) -> Response:
        try:
            return route.answer(self._board, dict(parse_qsl(request.get("QUERY_STRING", ""))))
        except UserError as error:
            return plain(str(error), HTTPStatus.BAD_REQUEST)
        except Exception:
            _log.exception("Could not answer %s", request["PATH_INFO"])
            return plain("The monitor could not answer; its log says why.", HTTPStatus.INTERNAL_SERVER_ERROR)
