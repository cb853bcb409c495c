import base64
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import pytest

from monitor.errors import UserError
from monitor.serve.client import NotRunning, ask
from monitor.serve.http import serving
from monitor.serve.route import Route, plain
from monitor.serve.routes import ROUTES
from monitor.snapshot import Snapshot
from monitor.sources.source import Reading
from monitor.times import HOUR, wall_clock
from tests.support.boards import board_of, config_of

REJECT = {"feed": "scores", "reason": "bad_score", "place": "scores/0/7"}
SNAPSHOT = Snapshot(as_of=0, counts={"scores": 3}, recent_rejects=[REJECT])
TOKEN = "sésame:ouvre-toi"


@contextmanager
def served(snapshot=SNAPSHOT, **http):
    board = board_of(snapshot, config_of(http={"port": 0, **http}))
    with serving(board) as url:
        yield board, int(url.rpartition(":")[2])


def fetch(port, path, method="GET", **headers):
    with closing(HTTPConnection("127.0.0.1", port, timeout=20)) as connection:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        response.body = response.read()
        return response


def basic(password):
    return "Basic " + base64.b64encode(f"anyone:{password}".encode()).decode()


def test_serves_the_snapshot_and_the_rejects():
    with served() as (_, port):
        assert json.loads(fetch(port, "/snapshot").body) == SNAPSHOT.as_json()
        assert json.loads(fetch(port, "/rejects").body) == [REJECT]
        assert b"\nfraud_monitor_scores_total 3.0\n" in fetch(port, "/metrics").body
        assert (fetch(port, "/metrics", "HEAD").status, fetch(port, "/nothing").status) == (200, 404)


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"])
def test_is_read_only(method):
    with served() as (_, port):
        assert fetch(port, "/snapshot", method).status == 405


def test_while_starting_it_is_alive_and_scraped_but_not_ready():
    with served(None) as (board, port):
        assert [fetch(port, path).status for path in ("/healthz", "/readyz", "/snapshot")] == [200, 503, 503]
        assert b"\nfraud_monitor_ready 0.0\n" in fetch(port, "/metrics").body
        board.snapshot = SNAPSHOT
        assert fetch(port, "/readyz").status == 200


def test_a_stuck_loop_fails_the_liveness_probe_and_an_absent_broker_fails_neither():
    with served() as (board, port):
        board.reading = lambda: Reading(problem="no broker")
        assert (fetch(port, "/healthz").status, fetch(port, "/readyz").status) == (200, 200)
        board.turned_at = wall_clock() - HOUR
        assert fetch(port, "/healthz").status == 503


def test_the_token_guards_all_but_the_probes():
    with served(token=TOKEN) as (_, port):
        opened = [path for path in ROUTES if fetch(port, path).status != 401]
        assert opened == ["/healthz", "/readyz"]
        assert fetch(port, "/").getheader("WWW-Authenticate").startswith("Basic")
        for right in (f"Bearer {TOKEN}".encode(), f"bearer {TOKEN}".encode(), basic(TOKEN)):
            assert fetch(port, "/metrics", Authorization=right).status == 200
        for wrong in ("Bearer", "Bearer x", basic(""), basic(TOKEN[:-1]), "Basic \xff!", "Basic a", TOKEN):
            assert fetch(port, "/metrics", Authorization=wrong).status == 401


def test_a_token_may_end_in_a_newline_and_a_blank_one_lets_nobody_in():
    with served(token="secret\n") as (_, port):
        assert ask(config_of(http={"port": port, "token": "secret\n"}), "/rejects")
    with served(token=" ") as (_, port):
        assert fetch(port, "/rejects").status == 401


def test_without_a_token_loopback_answers_only_to_its_own_names():
    with served() as (_, port):
        assert fetch(port, "/snapshot", Host=f"localhost:{port}").status == 200
        assert fetch(port, "/snapshot", Host=f"127.0.0.1.example:{port}").status == 403


def test_slow_pages_never_starve_a_scrape(monkeypatch):
    finish = threading.Event()
    monkeypatch.setitem(ROUTES, "/slow", Route(lambda *_: plain(str(finish.wait(20))), slow=True))
    with served() as (_, port), ThreadPoolExecutor(20) as pool:
        answers = as_completed([pool.submit(fetch, port, "/slow") for _ in range(20)])
        assert [next(answers).result().status for _ in range(16)] == [503] * 16
        assert fetch(port, "/metrics").status == 200
        finish.set()
        assert [answer.result().body for answer in answers] == [b"True\n"] * 4


def test_a_failing_page_tells_no_secret_and_the_server_goes_on(monkeypatch):
    monkeypatch.setitem(ROUTES, "/broken", Route(lambda *_: {}["secret"], slow=True))
    with served() as (_, port):
        answers = [fetch(port, "/broken") for _ in range(6)]
        assert {(answer.status, b"secret" in answer.body) for answer in answers} == {(500, False)}


def test_a_port_in_use_is_the_users_to_mend_and_a_stop_frees_it():
    with served() as (_, port):
        fetch(port, "/healthz")
        with pytest.raises(UserError, match=f"{port}: address already in use.*http.port"), served(port=port):
            pass
    with served(port=port):
        assert fetch(port, "/healthz").status == 200


def test_the_client_sends_the_token_past_any_proxy(monkeypatch):
    with served(token=TOKEN) as (_, port), socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        assert json.loads(ask(config_of(http={"port": port, "token": TOKEN}), "/rejects")) == [REJECT]
        with pytest.raises(UserError, match="refused the token"):
            ask(config_of(http={"port": port}), "/rejects")


def test_the_client_says_when_no_monitor_is_running():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(NotRunning, match="Connection refused"):
            ask(config_of(http={"port": silent.getsockname()[1]}), "/snapshot")
