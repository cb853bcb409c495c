"""For commands that ask a running monitor, since a second process cannot open its ledger."""

from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException

from monitor.config.settings import Config
from monitor.errors import UserError

_PATIENCE_SECONDS = 300  # a review of a large ledger
_ANY_ADDRESS = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


class NotRunning(UserError):
    """No monitor answers at the configured address."""


def base_url(host: str, port: int) -> str:
    """
    >>> base_url("0.0.0.0", 9464), base_url("::1", 80)
    ('http://127.0.0.1:9464', 'http://[::1]:80')
    """
    host = _ANY_ADDRESS.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def ask(config: Config, path: str) -> bytes:
    """Goes through no proxy and follows no redirect, so the token reaches the configured address alone."""
    http = config.http
    url = base_url(http.host, http.port)
    headers = (
        {"Authorization": f"Bearer {http.token.get_secret_value().strip()}".encode()} if http.token else {}
    )
    try:
        with closing(HTTPConnection(url.removeprefix("http://"), timeout=_PATIENCE_SECONDS)) as connection:
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            body = response.read()
    except (OSError, HTTPException) as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise NotRunning(
            f"No monitor answers at {url} ({cause}). Start `fraud-monitor run`, or give this command the "
            "http.host and http.port that it runs with."
        ) from None
    if response.getheader("Server") != "fraud-monitor":
        raise NotRunning(f"What answers at {url} is not a monitor. Check http.host and http.port.")
    if response.status == HTTPStatus.UNAUTHORIZED:
        raise UserError(
            f"The monitor at {url} refused the token. Set http.token to the one that it runs with."
        )
    if response.status != HTTPStatus.OK:
        raise UserError(body.decode(errors="replace").strip())
    return body
