import gzip
import os

import pytest

from monitor.sources import directory
from monitor.sources.directory import DirectoryFeed
from monitor.times import DAWN, DUSK, SECOND, wall_clock
from tests.support.events import configured


def file_of(*ids):
    return (
        "transaction_id,timestamp,is_fraud\n" + "".join(f"{each},2022-03-04,yes\n" for each in ids)
    ).encode()


class Watch:
    def __init__(self, folder):
        self.folder, self.now, self.positions = folder, wall_clock(), {}
        self.restart()

    def restart(self):
        config = configured(labels={"maturity": "2d", "feeds": [{"directory": self.folder}]})
        self.feed = DirectoryFeed(config, config.labels.feeds[0])

    def drop(self, name, content):
        (self.folder / name).write_bytes(content)
        os.utime(self.folder / name, ns=(self.now * 1000,) * 2)

    def after(self, seconds):
        """The labels and the rejects read."""
        self.now += seconds * SECOND
        self.batches = []
        while (batch := self.feed.poll(self.positions)) is not None:
            self.positions |= batch.positions
            self.batches.append(batch)
        return sum(len(each.labels) for each in self.batches), sum(len(each.rejects) for each in self.batches)


@pytest.fixture
def watch(tmp_path, monkeypatch):
    watch = Watch(tmp_path)
    monkeypatch.setattr(directory, "wall_clock", lambda: watch.now)
    return watch


def test_a_file_counts_once_under_any_name_and_after_a_restart(watch):
    watch.drop("monday.csv", file_of(1, 2))
    watch.drop("tuesday.csv", file_of(3))
    watch.drop("wednesday.csv.part", file_of(4))
    assert watch.after(0) == (0, 0)
    assert watch.after(3) == (3, 0)
    assert [batch.held_at for batch in watch.batches] == [DAWN, DUSK]
    watch.drop("again.csv", file_of(1, 2))
    watch.restart()
    assert watch.after(60) == (0, 0)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_that_stalls_at_any_byte_is_read_exactly_once(watch, pack):
    content = pack(file_of(1, 2, 3))
    labels = rejects = 0
    for end in range(1, len(content) + 1):
        watch.drop("slow", content[:end])
        read, rejected = watch.after(5)
        labels, rejects = labels + read, rejects + rejected
    assert (labels, rejects) == (3, 0)


def test_a_line_cut_short_for_long_is_read_when_it_is_finished(watch):
    watch.drop("file", file_of(1, 2)[:-9])
    assert watch.after(60) == (1, 1)
    watch.drop("file", file_of(1, 2, 3))
    assert watch.after(3) == (2, 0)


def test_an_unreadable_file_is_one_reject(watch):
    watch.drop("a.pdf", b"%PDF\0\n")
    watch.drop("b.csv", file_of(1))
    assert watch.after(3) == (1, 0)
    assert watch.after(60) == (0, 1)
    watch.restart()
    assert watch.after(60) == (0, 0)
