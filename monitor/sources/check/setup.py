"""The checks, in the order in which a newcomer meets the things checked."""

import os
import shutil
from collections.abc import Generator, Iterator
from contextlib import closing
from difflib import get_close_matches
from pathlib import Path

import numpy as np
from kafka.errors import KafkaError

from monitor import wording
from monitor.config.events import Feed
from monitor.config.settings import Config
from monitor.errors import UserError
from monitor.events.arrow import filled
from monitor.sources.check.finding import Finding, counted
from monitor.sources.check.ids import check_ids
from monitor.sources.check.messages import MessageCheck, rejects_found
from monitor.sources.check.sample import Sample, sample_files, sample_topic
from monitor.sources.directory import DirectoryFeed
from monitor.sources.kafka.connection import client_settings
from monitor.sources.kafka.failures import explain
from monitor.sources.kafka.formats import TopicDecoder
from monitor.sources.kafka.registry import RegistryError
from monitor.sources.kafka.seam import BatchConsumer, Connection, MissingTopicError
from monitor.sources.kafka.source import topic_decoders
from monitor.times import DAY, MINUTE

_BYTES_A_TRANSACTION = 42
_FILES_SAMPLED = 5


def check_setup(config: Config) -> Iterator[Finding]:
    settings = client_settings(config.kafka)
    assert config.kafka is not None
    # A threshold that is missing everywhere is to be a finding here, and not to stop the decoder.
    fields = {"threshold": "threshold", **config.scores.fields}
    lenient = config.model_copy(update={"scores": config.scores.model_copy(update={"fields": fields})})
    decoders = topic_decoders(lenient)
    windows = ", ".join(window.text for window in config.windows)
    yield Finding("ok", "config", f"windows {windows}; maturity {config.labels.maturity.text}")

    scores = None
    with closing(Connection(settings)) as connection:
        try:
            consumer = connection.consumer(config.limits.message_bytes)
            servers = ", ".join(config.kafka.bootstrap_servers)
            yield Finding("ok", "broker", f"{servers} answers ({settings['security_protocol']})")
            scores = yield from _topic(config, None, decoders[config.scores.topic], consumer)
            for feed in config.labels.feeds:
                if feed.topic:
                    labels = yield from _topic(config, feed, decoders[feed.topic], consumer)
                    if scores and labels:
                        yield check_ids(f"ids of {feed.topic}", scores, labels, config.labels.maturity)
        except KafkaError as error:
            yield Finding("problem", "broker", explain(error, config.kafka).text)
    for feed in config.labels.feeds:
        if feed.directory:
            yield from _directory(config, feed, scores)
    yield _disk(config, scores)


def _topic(
    config: Config, feed: Feed | None, decoder: TopicDecoder, consumer: BatchConsumer
) -> Generator[Finding, None, Sample | None]:
    """Returns the sample, if it holds any event."""
    topic = feed.name if feed else config.scores.topic
    try:
        sample = sample_topic(consumer, topic, consumer.topics([topic])[topic].partitions, decoder)
    except MissingTopicError:
        names = consumer.topic_names()
        guesses = get_close_matches(topic, names, n=1)
        hint = (
            f"Did you mean `{guesses[0]}`?" if guesses else f"There are: {', '.join(names[:20]) or 'none'}."
        )
        setting = "labels.feeds" if feed else "scores.topic"
        yield Finding("problem", f"topic {topic}", f"does not exist. {hint} Create it, or mend {setting}.")
        return None
    except RegistryError as error:
        yield Finding("problem", f"topic {topic}", str(error))
        return None
    yield from MessageCheck(config, feed, decoder, sample).findings()
    return sample if any(map(len, sample.events)) else None


def _directory(config: Config, feed: Feed, scores: Sample | None) -> Iterator[Finding]:
    subject = f"directory {feed.name}"
    try:
        paths = sorted(path for path, _ in DirectoryFeed(config, feed).listing())
        sample = sample_files(config, feed, paths[-_FILES_SAMPLED:])
    except (UserError, OSError) as error:
        yield Finding("problem", subject, str(error))
        return
    if not sample.read:
        yield Finding("warning", subject, "holds no labels, so their columns cannot be checked yet")
    elif not sample.reasons:
        yield Finding(
            "ok", subject, f"{counted(len(paths), 'file')}; all {sample.read:,} rows sampled can be read"
        )
    yield from rejects_found(subject, sample)
    if scores and any(map(len, sample.events)):
        yield check_ids(f"ids of {feed.name}", scores, sample, config.labels.maturity)


def _disk(config: Config, scores: Sample | None) -> Finding:
    state = config.state_dir.absolute()
    existing = next(path for path in (state, *state.parents) if os.path.lexists(path))
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        return Finding("problem", "disk", f"cannot write in {existing}. Mend its rights, or state_dir.")
    room = shutil.disk_usage(existing).free + sum(file.stat().st_size for file in _files(state))
    free = f"{_size(room)} is free for {config.state_dir}"
    span = np.ptp(np.quantile(filled(scores.column("time"), 0), [0.005, 0.995])) / 0.99 if scores else 0
    if not scores or span < MINUTE:
        each = _size(1e6 * _BYTES_A_TRANSACTION)
        return Finding(
            "ok", "disk", f"{free}; a million scores take about {each}, and the rate is not known yet"
        )
    daily = scores.messages * DAY / span
    needed = daily * config.kept_for / DAY * _BYTES_A_TRANSACTION
    text = (
        f"about {counted(int(float(f'{daily:.2g}')), 'score')} a day, kept for "
        f"{wording.duration(config.kept_for)}, need about {_size(needed)}; {free}"
    )
    if needed > room:
        return Finding("warning", "disk", f"{text}. Add space, or lower retention.")
    return Finding("ok", "disk", text)


def _files(directory: Path) -> Iterator[Path]:
    return (path for path in directory.glob("*") if path.is_file())


def _size(size: float) -> str:
    unit, name = next((each for each in ((1e12, "TB"), (1e9, "GB")) if size >= each[0]), (1e6, "MB"))
    return f"{wording.quantity(max(round(size / unit, 1), 0.1))} {name}"
