"""A board with no engine behind it."""

from monitor.config.settings import Config
from monitor.serve.board import Board
from monitor.sources.source import Reading
from monitor.times import wall_clock


def config_of(**settings):
    return Config.model_validate({"scores": {"threshold": 0.5}, "labels": {"maturity": "30d"}, **settings})


def board_of(snapshot, config):
    return Board(config, Reading, None, snapshot, fresh_at=wall_clock(), turned_at=wall_clock())
