from dataclasses import dataclass

import pytest

from tests.support.reading import kafka_settings


@dataclass
class Topics:
    address: str
    scores: str
    labels: str

    def settings(self, **more):
        return kafka_settings(self.address, self.scores, self.labels, **more)


@pytest.fixture
def topics(broker):
    return Topics(broker.address, broker.new_topic("scores", 3), broker.new_topic("labels"))
