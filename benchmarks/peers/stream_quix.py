"""A Quix Streams stateful join of labels to their scores, by key, with its state in RocksDB.

    python stream_quix.py BROKER SCORES_TOPIC LABELS_TOPIC MESSAGES STATE_DIR

It only joins and counts. Changelog topics are off, so its state is as durable as a local disk.
"""

import json
import sys
import time
from datetime import timedelta

from quixstreams import Application


def main(broker, scores_topic, labels_topic, messages, state_dir):
    seen, joined, began = 0, 0, None

    def count(*_):
        nonlocal seen, began
        began = began or time.perf_counter()  # after the group has been joined, which takes seconds
        seen += 1
        if seen == int(messages):
            print(json.dumps({"joined": joined, "seconds": time.perf_counter() - began}))
            app.stop()

    def count_joined(_):
        nonlocal joined
        joined += 1

    app = Application(
        broker,
        consumer_group=f"quix-{scores_topic}",
        auto_offset_reset="earliest",
        state_dir=state_dir,
        use_changelog_topics=False,
        on_message_processed=count,
        consumer_extra_config={"fetch.queue.backoff.ms": 10, "fetch.wait.max.ms": 10},
        loglevel="ERROR",
    )
    scores = app.dataframe(app.topic(scores_topic))[["score", "amount", "country", "channel"]]
    labels = app.dataframe(app.topic(labels_topic))
    labels.join_asof(scores, grace_ms=timedelta(days=60)).update(count_joined)
    app.run()


main(*sys.argv[1:])
