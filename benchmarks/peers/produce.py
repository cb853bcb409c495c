"""Fills a topic from lines of `key<TAB>JSON`, with librdkafka since it is the quickest way.

python produce.py BROKER TOPIC FILE COUNT batched|single [AVRO_SCHEMA SCHEMA_ID]
"""

import io
import json
import sys
from datetime import datetime
from itertools import islice
from pathlib import Path

import fastavro
from confluent_kafka import Producer

BATCHING = {
    "batched": {"linger.ms": 100, "batch.size": 2**18},
    "single": {"linger.ms": 0, "batch.num.messages": 1},
}


def to_avro(schema, schema_id):
    parsed, frame = fastavro.parse_schema(json.loads(schema)), b"\0" + int(schema_id).to_bytes(4)

    def encode(line):
        event, body = json.loads(line), io.BytesIO()
        event["timestamp"] = datetime.fromisoformat(event["timestamp"])
        fastavro.schemaless_writer(body, parsed, event)
        return frame + body.getvalue()

    return encode


def main(broker, topic, file, count, batching, *avro):
    producer = Producer({"bootstrap.servers": broker, "acks": 1, **BATCHING[batching]})
    encode = to_avro(*avro) if avro else bytes
    with Path(file).open("rb") as lines:
        for number, line in enumerate(islice(lines, int(count))):
            key, value = line.rstrip().split(b"\t")
            producer.produce(topic, encode(value), key)
            if number % 50_000 == 0:
                producer.flush()
    producer.flush()


main(*sys.argv[1:])
