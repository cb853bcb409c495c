"""How soon a fall in recall is alerted, how often a quiet stream is, and how long two years take to replay.

    python -m benchmarks.drift [--only delay|quiet|speed] [--seed 910000] [--scale 1]

Every stream goes through the real engine, with segments and costs, at the default settings. The peers watch
recall alone, on the same transactions: NannyML's default rule, which is written out here, and River's ADWIN,
in the interpreter that PEERS_PYTHON names.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np
import yaml

from benchmarks.processes import PEERS, PEERS_PYTHON, require_peers
from monitor.engine import Engine
from monitor.ledger.ledger import Ledger
from monitor.simulator.rows import Rows, day_rows
from monitor.simulator.scenarios import config_for, scenario, settings_for
from monitor.simulator.source import SimulatedSource
from monitor.times import DAY, DUSK, WEEK

OURS = "fraud-monitor"
BASELINE, YEAR = 28, 365
QUIET_YEARS = {2000: 22, 5000: 11, 20_000: 6, 200_000: 1}  # by transactions a day
DRIFTS = {2: 21, 1: 9}  # streams, by frauds on one card


def our_alerts(stream):
    config = config_for(stream)
    with tempfile.TemporaryDirectory() as folder, closing(Ledger(Path(folder), config)) as ledger:
        engine = Engine(ledger)
        for _ in engine.consume(SimulatedSource(stream, config)):
            pass
        return engine.alerts.all()


def three_sigma(stream, frauds, age):
    """When a day's recall leaves the baseline's mean ± 3 SD. Days in a row count as one alert."""
    known = frauds.where(frauds.known_fraud(frauds.time + age))
    day = (known.time - stream.start) // DAY
    with np.errstate(invalid="ignore"):
        recall = np.bincount(day, known.flagged, stream.days) / np.bincount(day, minlength=stream.days)
    out = np.abs(recall - np.nanmean(recall[:BASELINE])) > 3 * np.nanstd(recall[:BASELINE])
    days = BASELINE + np.flatnonzero(out[BASELINE:] & ~out[BASELINE - 1 : -1])
    return [(stream.at(day + 1), stream.at(day + 1) + age) for day in days]


def peer_alerts(streams):
    """By peer and stream: the time of the newest transaction that each alert rests on, and of the alert."""
    found, watched = defaultdict(list), []
    for stream in streams:
        days = (day_rows(stream, day) for day in range(stream.days))
        frauds = Rows.joined(rows.where(rows.reported_at < DUSK) for rows in days)
        found["NannyML's rule, mature labels"].append(three_sigma(stream, frauds, stream.maturity))
        found["NannyML's rule, 7-day labels"].append(three_sigma(stream, frauds, WEEK))
        mature = frauds.where(frauds.known_fraud(frauds.time + stream.maturity))
        watched.append(("ADWIN, mature labels", mature.flagged, mature.time, stream.maturity))
        came = frauds.where(np.argsort(frauds.reported_at)[: np.sum(frauds.reported_at < stream.end)])
        watched.append(("ADWIN, labels as they come", came.flagged, came.reported_at, 0))
    caught = json.dumps([flagged.astype(int).tolist() for _, flagged, _, _ in watched])
    answer = subprocess.check_output([PEERS_PYTHON, PEERS / "drift_adwin.py"], input=caught, text=True)
    for (peer, _, times, wait), changes in zip(watched, json.loads(answer), strict=True):
        found[peer].append([(times[index], times[index] + wait) for index in changes])
    return found


def delay(seed, scale):
    for per_card, count in DRIFTS.items():
        streams = [
            scenario("sudden", seed=seed + index, days=98, frauds_per_card=per_card)
            for index in range(round(count * scale))
        ]
        ours = [
            [(it.started_at, it.started_at) for it in our_alerts(stream) if it.name == "RecallDrop"]
            for stream in streams
        ]
        print(f"\nRecall from 0.73 to 0.59; frauds on one card: {per_card}; {len(streams)} streams")
        for name, found in {OURS: ours, **peer_alerts(streams)}.items():
            change = streams[0].changed_at
            days = [min((at for newest, at in its if newest > change), default=np.inf) for its in found]
            days = (np.array(days) - change) / DAY
            median, late = np.quantile(days, [0.5, 0.9], method="higher")
            print(f"  {name:30} median {median:5.1f} days, 90th percentile {late:5.1f}", flush=True)


def quiet(seed, scale):
    totals, all_years = Counter(), 0
    for per_day, count in QUIET_YEARS.items():
        streams = [
            scenario("quiet", seed=seed + per_day + index, days=BASELINE + YEAR, per_day=per_day)
            for index in range(max(round(count * scale), 1))
        ]
        alerts = [alert for stream in streams for alert in our_alerts(stream)]
        counts = {OURS: sum(alert.kind == "performance" for alert in alerts)}
        for peer, found in peer_alerts(streams).items():
            # One alert a day at most, and none for the baseline's own days.
            days = [{at // DAY for newest, at in its if newest > streams[0].at(BASELINE)} for its in found]
            counts[peer] = sum(map(len, days))
        totals.update(counts)
        all_years += len(streams)
        print(f"\nQuiet, {per_day:,} a day, {len(streams)} years: {dict(Counter(it.name for it in alerts))}")
        for name, alerted in counts.items():
            print(f"  {name:30} {alerted / len(streams):6.2f} a year", flush=True)
    print(f"\nQuiet, all {all_years} years")
    for name, alerted in totals.items():
        print(f"  {name:30} {alerted / all_years:6.2f} a year ({alerted})")


def speed(seed, _scale):
    command = Path(sys.executable).with_name("fraud-monitor")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "settings.yaml").write_text(yaml.safe_dump(settings_for(scenario("quiet"))))
        options = ["--days", str(2 * YEAR), "--per-day", "5000", "--seed", str(seed), "--output", folder]
        subprocess.run([command, "simulate", "quiet", *options], check=True, capture_output=True)
        files = [next(folder.glob(f"{feed}.*")) for feed in ("scores", "labels")]
        began = time.perf_counter()
        subprocess.run(
            [command, "replay", *files, "-c", folder / "settings.yaml"], check=True, capture_output=True
        )
        print(f"\nTwo years of 5,000 a day replay in {time.perf_counter() - began:.1f} s")


def main():
    parts = {"delay": delay, "quiet": quiet, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--seed", type=int, default=910_000)
    parser.add_argument("--scale", type=float, default=1, help="times the number of streams")
    options = parser.parse_args()
    if options.only != "speed":
        require_peers()
    for name in [options.only] if options.only else parts:
        parts[name](options.seed, options.scale)


if __name__ == "__main__":
    main()
