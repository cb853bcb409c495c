"""The lean River pipeline: confluent-kafka, msgspec and one ROCAUC over a count window, all in memory.

    python stream_river.py BROKER SCORES_TOPIC LABELS_TOPIC MESSAGES WINDOW [AVRO_SCHEMA]

It keeps nothing on disk, drops no duplicates, and has no segments, event time or alerts.
"""

import io
import json
import sys
import time
from collections import deque

import fastavro
import msgspec
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition
from river import metrics


class Score(msgspec.Struct, gc=False):
    transaction_id: str
    score: float


class Label(msgspec.Struct, gc=False):
    transaction_id: str
    is_fraud: bool


def from_avro(schema):
    parsed = fastavro.parse_schema(json.loads(schema))

    def decode(value):
        event = fastavro.schemaless_reader(io.BytesIO(value[5:]), parsed)
        return Score(event["transaction_id"], event["score"])

    return decode


def main(broker, scores_topic, labels_topic, messages, window, schema=None):
    began, left, window = time.perf_counter(), int(messages), int(window)
    # By default librdkafka rests for a second whenever its queue is full.
    settings = {"group.id": "river", "enable.auto.commit": False, "fetch.queue.backoff.ms": 10}
    consumer = Consumer({"bootstrap.servers": broker, "fetch.wait.max.ms": 10, **settings})
    topics = consumer.list_topics().topics
    consumer.assign(
        [
            TopicPartition(topic, number, OFFSET_BEGINNING)
            for topic in (scores_topic, labels_topic)
            for number in topics[topic].partitions
        ]
    )
    decode_score = from_avro(schema) if schema else msgspec.json.Decoder(Score).decode
    decode_label = msgspec.json.Decoder(Label).decode
    auc, order, scores, labels = metrics.ROCAUC(decimals=4), deque(), {}, {}
    while left:
        batch = consumer.consume(min(left, 10_000), 1)
        left -= len(batch)
        for message in batch:
            if message.topic() == scores_topic:
                event = decode_score(message.value())
                scores[event.transaction_id] = event.score
                order.append(event.transaction_id)
                auc.update(labels.get(event.transaction_id, False), event.score)
                if len(order) > window:
                    oldest = order.popleft()
                    auc.revert(labels.pop(oldest, False), scores.pop(oldest))
            else:
                label = decode_label(message.value())
                if (score := scores.get(label.transaction_id)) is not None:
                    auc.revert(labels.get(label.transaction_id, False), score)
                    auc.update(label.is_fraud, score)
                labels[label.transaction_id] = label.is_fraud
    print(json.dumps({"auc": auc.get(), "seconds": time.perf_counter() - began}))


main(*sys.argv[1:])
