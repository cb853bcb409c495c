"""Copies the stored offsets to the consumer group, for lag tools. Reading never depends on it."""

import logging
from collections.abc import Mapping
from threading import Event, Thread
from typing import Any

from kafka import TopicPartition, errors
from kafka.structs import OffsetAndMetadata

from monitor.config.kafka import Kafka
from monitor.sources.kafka.connection import client_settings
from monitor.sources.kafka.records import Cursor
from monitor.sources.kafka.seam import Connection

log = logging.getLogger(__name__)

_EVERY_SECONDS = 5


class GroupCommits:
    def __init__(self, kafka: Kafka) -> None:
        self.stored: Mapping[TopicPartition, Cursor] = {}
        self._kafka = kafka
        self._stop = Event()
        self._thread = Thread(target=self._keep_committing, name="kafka-commits", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Allows a last commit a moment."""
        self._stop.set()
        self._thread.join(1)

    def _keep_committing(self) -> None:
        connection = Connection(client_settings(self._kafka))
        admin: Any = None
        committed: Mapping[TopicPartition, Cursor] = {}
        stopping, refused = False, False
        while not stopping:
            stopping = self._stop.wait(_EVERY_SECONDS)
            if (stored := self.stored) == committed:
                continue
            offsets = {partition: OffsetAndMetadata(at.offset, "", -1) for partition, at in stored.items()}
            try:
                admin = admin or connection.admin()
                for outcome in admin.alter_group_offsets(self._kafka.group_id, offsets).values():
                    if outcome is not errors.NoError:
                        raise outcome()
                committed = stored
            except errors.KafkaError as error:
                connection.close()
                admin = None
                if isinstance(error, errors.AuthorizationError | errors.UnknownMemberIdError) and not refused:
                    refused = True
                    log.warning(
                        "Lag tools will not see this monitor: the group `%s` is in use or not open to us. "
                        "Grant Read on it, or change kafka.group_id.",
                        self._kafka.group_id,
                    )
        connection.close()
