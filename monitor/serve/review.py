"""`/review`, with its CSV and JSON."""

from monitor.errors import UserError
from monitor.review.page import Format, written
from monitor.serve.board import Board
from monitor.serve.route import Query, Response, Route
from monitor.times import from_iso

_TYPES = {"html": "text/html; charset=utf-8", "csv": "text/csv; charset=utf-8", "json": "application/json"}


def review_route(form: Format) -> Route:
    """It takes `?model=NAME` and `?until=TIME`."""

    def answer(board: Board, query: Query) -> Response:
        assert board.snapshot is not None
        try:
            until = from_iso(query["until"]) if "until" in query else None
        except ValueError:
            raise UserError("`until` is not a time. Write it like 2026-03-01T00:00:00Z.") from None
        review = board.desk.review(board.snapshot, query.get("model"), until)
        return Response(written(review, form), _TYPES[form])

    return Route(answer, slow=True)
