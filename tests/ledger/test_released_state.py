"""State that a release wrote opens whole, and carries on.

For a new format, add its sample with `python -m tests.ledger.test_released_state`. Never remake an old one.
"""

import json
import lzma
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from monitor.config.settings import Config
from monitor.events.batch import Batch
from monitor.events.schema import scores_schema
from monitor.ledger.backup import back_up, restore
from monitor.ledger.storage.database import FIRST_FORMAT, FORMAT
from monitor.service import opened, replayed
from monitor.simulator.scenarios import scenario, settings_for
from monitor.simulator.source import SimulatedSource
from monitor.times import DAY

RELEASED = Path(__file__).with_name("released")
COUNTS = ("true_positives", "false_positives", "false_negatives", "true_negatives")


def facts(engine):
    """What no release may read differently."""
    said = engine.snapshot().as_json()
    tallied = [entry for entry in said["windows"] if entry["view"] in ("mature", "observed")] + said["weeks"]
    return {
        "as_of": said["as_of"],
        "counts": said["counts"],
        "positions": engine.positions,
        "alerts": [[alert["name"], alert["started_at"], alert["resolved_at"]] for alert in said["alerts"]],
        "tallies": [[entry["metrics"].get(key, {}).get("value") for key in COUNTS] for entry in tallied],
    }


@pytest.mark.parametrize("number", range(FIRST_FORMAT, FORMAT + 1))
def test_opens_whole_and_carries_on(tmp_path, number):
    known = json.loads((RELEASED / f"{number}.json").read_text())
    config = Config.model_validate(known["settings"] | {"state_dir": tmp_path})
    (tmp_path / "backup").write_bytes(lzma.decompress((RELEASED / f"{number}.zip.xz").read_bytes()))
    restore(config, tmp_path / "backup")
    with opened(config, tmp_path) as engine:
        assert facts(engine) == known["facts"]
        engine.cycle(Batch(scores_schema(config.segments).empty_table(), now=engine.clock.now + 2 * DAY))
        assert all(alert in facts(engine)["alerts"] for alert in known["facts"]["alerts"])


if __name__ == "__main__":
    stream = scenario("inverted", days=50, change_day=40, per_day=150, fraud_rate=0.1)
    settings = settings_for(stream) | {"retention": "37d", "segments": ["channel"]}
    config = Config.model_validate(settings)
    RELEASED.mkdir(exist_ok=True)
    with TemporaryDirectory() as folder:
        with replayed(config, SimulatedSource(stream, config), Path(folder)) as engine:
            known = {"settings": settings, "facts": facts(engine)}
        back_up(config.model_copy(update={"state_dir": Path(folder)}), backup := Path(folder, "backup"))
        (RELEASED / f"{FORMAT}.zip.xz").write_bytes(lzma.compress(backup.read_bytes()))
    (RELEASED / f"{FORMAT}.json").write_text(json.dumps(known) + "\n")
