"""What a page is, to the server."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus

from monitor.serve.board import Board

Query = Mapping[str, str]


@dataclass(frozen=True)
class Response:
    body: bytes
    content_type: str
    status: HTTPStatus = HTTPStatus.OK
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Route:
    answer: Callable[[Board, Query], Response]  # a UserError becomes a 400 with its message
    needs_snapshot: bool = True  # answered with a 503 until the board has one
    slow: bool = False  # may take seconds, so it gets only some of the threads
    probe: bool = False  # tells no secret, so it needs no token


def plain(
    text: str, status: HTTPStatus = HTTPStatus.OK, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(f"{text}\n".encode(), "text/plain; charset=utf-8", status, headers or {})


def as_json(value: object) -> Response:
    return Response(json.dumps(value).encode(), "application/json")


STARTING = plain(
    "The monitor is starting. Try again in a few seconds.",
    HTTPStatus.SERVICE_UNAVAILABLE,
    {"Retry-After": "2"},
)
