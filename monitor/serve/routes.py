"""Every path that the monitor serves."""

from http import HTTPStatus

from monitor.serve.board import Board
from monitor.serve.collector import scrape
from monitor.serve.exposition import CONTENT_TYPE
from monitor.serve.review import review_route
from monitor.serve.route import Query, Response, Route, as_json, plain
from monitor.serve.status import status
from monitor.times import MINUTE, wall_clock
from monitor.wording import duration

# Far longer than the slowest cycle: a restart in the middle of one only repeats it.
_STUCK_AFTER = 10 * MINUTE


def _metrics(board: Board, _: Query) -> Response:
    return Response(scrape(board), CONTENT_TYPE)


def _snapshot(board: Board, _: Query) -> Response:
    assert board.snapshot is not None
    return as_json(board.snapshot.as_json())


def _rejects(board: Board, _: Query) -> Response:
    assert board.snapshot is not None
    return as_json([dict(reject) for reject in board.snapshot.recent_rejects])


def _alive(board: Board, _: Query) -> Response:
    """An absent broker is no reason to restart the monitor, nor to stop scraping the alert that says so."""
    still_for = wall_clock() - board.turned_at
    if board.turned_at and still_for > _STUCK_AFTER:
        return plain(f"The loop has been stuck for {duration(still_for)}.", HTTPStatus.SERVICE_UNAVAILABLE)
    return plain("alive")


ROUTES = {
    "/": Route(status, slow=True),
    "/review": review_route("html"),
    "/review.csv": review_route("csv"),
    "/review.json": review_route("json"),
    "/metrics": Route(_metrics, needs_snapshot=False),
    "/snapshot": Route(_snapshot, slow=True),
    "/rejects": Route(_rejects),
    "/healthz": Route(_alive, needs_snapshot=False, probe=True),
    "/readyz": Route(lambda *_: plain("ready"), probe=True),
}
