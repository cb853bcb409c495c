"""Who may read the figures. Thresholds are secrets: they tell a fraudster how to pass."""

import base64
import hmac
import re
from http import HTTPStatus
from wsgiref.types import WSGIEnvironment

from monitor.config.settings import Http
from monitor.serve.route import Response, plain

_LOOPBACK = re.compile(r"(localhost|127(\.\d+){3}|\[::1\]|::1)(:\d+)?", re.IGNORECASE)

_NEEDS_TOKEN = plain(
    "This monitor needs its http.token: send it as a bearer token, or as the password under any user name.",
    HTTPStatus.UNAUTHORIZED,
    {"WWW-Authenticate": 'Basic realm="fraud-monitor", charset="UTF-8"'},  # makes a browser ask
)
_NEEDS_LOCAL_NAME = plain(
    "Without http.token this monitor answers only as localhost or 127.0.0.1. Use that name, or set a token.",
    HTTPStatus.FORBIDDEN,
)


def refusal(http: Http, request: WSGIEnvironment) -> Response | None:
    if http.token is not None:
        offered = _offered(request.get("HTTP_AUTHORIZATION", ""))
        token = http.token.get_secret_value().strip().encode()  # one read from a file ends in a newline
        return None if offered and hmac.compare_digest(offered, token) else _NEEDS_TOKEN
    # Any web page can point a name of its own at 127.0.0.1, and then read from it in a visitor's browser.
    if _LOOPBACK.fullmatch(http.host) and not _LOOPBACK.fullmatch(request.get("HTTP_HOST", "localhost")):
        return _NEEDS_LOCAL_NAME
    return None


def _offered(authorization: str) -> bytes:
    scheme, _, credentials = authorization.encode("latin-1").partition(b" ")
    if scheme.lower() == b"bearer":
        return credentials.strip()
    try:
        return base64.b64decode(credentials).partition(b":")[2] if scheme.lower() == b"basic" else b""
    except ValueError:
        return b""
