"""The review of a large ledger, from stored state and from a running monitor. Run it by benchmarks.review.

All the transactions fall within one mature week, so the review has to rest on every one of them. With
`--spread` they fill the default retention, and the review rests on the newest mature week.
"""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import yaml

from benchmarks.large_ledger import KEPT_DAYS, SETTINGS, fill, traffic
from benchmarks.processes import COMMAND, run
from monitor.config.settings import Config
from monitor.events.batch import Batch
from monitor.events.schema import scores_schema
from monitor.service import opened
from monitor.times import DAY, HOUR, iso, wall_clock
from tests.support.broker import Broker
from tests.support.running import Running

MIDNIGHT = (wall_clock() // DAY - 1) * DAY
NOW = MIDNIGHT + 2 * HOUR
ONE_WEEK = SETTINGS | {"labels": {"maturity": "1h"}, "retention": "30d"}


def filled(folder, rows, days, settings):
    parts = takewhile(
        lambda part: part.through <= MIDNIGHT + HOUR, traffic(rows / days, MIDNIGHT - days * DAY)
    )
    fill(folder, settings, parts)
    with opened(config := Config.model_validate(settings), folder) as engine:
        engine.cycle(Batch(scores_schema(config.segments).empty_table(), now=NOW))


def review_command(config):
    """Seconds, peak megabytes and the transactions that it rests on."""
    done = run(COMMAND, "review", "-c", config, "-o", config.with_name("review.html"), "--json")
    return done.seconds, done.peak_mb, json.loads(done.output)["basis"]["transactions"]


def responsiveness(monitor, broker, ids, going):
    """The slowest scrape, and the longest that a new score took to be counted, in seconds."""
    scrapes, delays = [], []
    while going():
        read, began = monitor.snapshot()["counts"]["scores"], time.perf_counter()
        scores = [
            {"transaction_id": f"live-{next(ids)}", "timestamp": iso(NOW), "score": 0.1} for _ in range(1000)
        ]
        broker.produce("scores", scores)
        while monitor.snapshot()["counts"]["scores"] < read + len(scores):
            asked = time.perf_counter()
            monitor.get("/metrics")
            scrapes.append(time.perf_counter() - asked)
            time.sleep(0.1)
        delays.append(time.perf_counter() - began)
    return f"a scrape takes {1000 * np.median(scrapes):.0f} ms, at worst {1000 * max(scrapes):.0f}; " + (
        f"new scores show within {max(delays):.1f} s"
    )


def speed(rows, spread, directory):
    days, settings = (KEPT_DAYS - 1, SETTINGS) if spread else (7, ONE_WEEK)
    with TemporaryDirectory(dir=directory) as scratch:
        settings = settings | {"state_dir": str(Path(scratch, "state"))}
        filled(Path(scratch, "state"), rows, days, settings)
        config = Path(scratch, "stored.yaml")
        config.write_text(yaml.safe_dump(settings))
        seconds, megabytes, transactions = review_command(config)
        print(f"From stored state, resting on {transactions:,}: {seconds:.1f} s and {megabytes:.0f} MB")

        with Broker() as broker, ThreadPoolExecutor() as pool:
            broker.create_topic("scores"), broker.create_topic("labels")
            live = {"kafka": {"bootstrap_servers": [broker.address]}, "review": {"copies": 0}}
            with Running(scratch, settings | live) as monitor:
                monitor.until(lambda snapshot: any(each["segment"] for each in snapshot["windows"]), 600)
                ids, end = count(), time.monotonic() + 10
                print("With no review:", responsiveness(monitor, broker, ids, lambda: time.monotonic() < end))
                asked = pool.submit(review_command, monitor.config)
                print("During a review:", responsiveness(monitor, broker, ids, lambda: not asked.done()))
                print(f"From `run`: {asked.result()[0]:.1f} s; its peak is {monitor.peak_megabytes():.0f} MB")
