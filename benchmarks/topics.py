"""Events of about 200 bytes on Apache Kafka, and `run` catching up with them."""

import json
import os
import re
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.processes import PEERS, PEERS_PYTHON, run
from monitor.simulator.files import json_lines
from tests.support.broker import Broker
from tests.support.running import Running

PARTITIONS = 6


def as_sent(table: pa.Table) -> pa.Table:
    """With an id that is text, and for scores two more fields, of which the monitor needs one."""
    ids = pc.binary_join_element_wise("txn", table["transaction_id"].cast(pa.string()), "-")
    table = table.set_column(0, "transaction_id", ids)
    if "score" in table.column_names:
        table = table.append_column("currency", pa.repeat("EUR", len(table)))
        table = table.append_column("card_id", pc.utf8_reverse(ids))
    return table


def append_lines(path: Path, events: pa.Table) -> None:
    keys = events["transaction_id"].cast(pa.binary()).to_pylist()
    with path.open("ab") as file:
        file.writelines(b"%b\t%b\n" % pair for pair in zip(keys, json_lines(events), strict=True))


def produce(broker: Broker, topic: str, lines: Path, count: int, batching="batched", avro=()) -> None:
    """`avro` is a schema and its id."""
    encoding = (json.dumps(avro[0]), avro[1]) if avro else ()
    run(PEERS_PYTHON, PEERS / "produce.py", broker.address, topic, lines, count, batching, *encoding)
    os.sync()  # or our commits would wait for the broker's writes


def scrape(monitor: Running) -> tuple[int, float]:
    """The number of scores that /metrics has counted, and the seconds that it took to answer."""
    began = time.perf_counter()
    text = monitor.get("/metrics")
    counted = re.search(r"^fraud_monitor_scores_total (\S+)", text, re.MULTILINE)
    return int(float(counted[1])) if counted else 0, time.perf_counter() - began


def catch_up(monitor: Running, counts: dict[str, int]) -> list[float]:
    """Returns once the figures hold that many `scores` and `labels`, with the seconds of each scrape."""
    scrapes = []
    while (last := scrape(monitor))[0] < counts["scores"]:
        assert monitor.process.poll() is None, monitor.log
        scrapes.append(last[1])
        time.sleep(0.1)
    snapshot = monitor.until(lambda snapshot: snapshot["counts"]["labels"] == counts["labels"])
    assert snapshot["counts"]["scores"] == counts["scores"] and snapshot["windows"]
    return scrapes
