"""A YAML file and the environment, to a checked config."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError

from monitor.config.base import Section
from monitor.config.settings import Config
from monitor.errors import UserError

_Model = TypeVar("_Model", bound=BaseModel)


class _Environment(Config, BaseSettings):  # type: ignore[misc]
    """Gives the shape of the config to pydantic-settings, which parses the variables."""


class _UniqueKeys(yaml.SafeLoader):
    """YAML lets a repeated key silently replace the first, which here could be a threshold."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"`{key.value}` is set twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def load_config(path: Path) -> Config:
    return checked(Config, read_settings(path), path)


def read_settings(path: Path) -> dict[str, Any]:
    """The file's settings, unchecked, overridden by variables such as FRAUD_MONITOR_HTTP__PORT."""
    try:
        written = yaml.load(path.read_bytes(), _UniqueKeys) or {}
        environment = EnvSettingsSource(
            _Environment, env_prefix="FRAUD_MONITOR_", env_nested_delimiter="__"
        )()
    except OSError as error:
        raise UserError(
            f"Cannot read the config {path}: {error.strerror}. Check the path after -c."
        ) from None
    except yaml.MarkedYAMLError as error:
        # The error's own text quotes the line, which may hold a password.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"{path}, line {line}, is not valid YAML: {error.problem}.") from None
    except (yaml.YAMLError, ValueError, RecursionError):
        raise UserError(f"{path} is not valid YAML. Save it as UTF-8 text and check its dates.") from None
    except SettingsError as error:
        raise UserError(
            f"A FRAUD_MONITOR_ variable is wrong: {error}. Write lists and maps as JSON."
        ) from None
    if not isinstance(written, dict):
        raise UserError(f"{path} must hold settings as `name: value` lines.")
    return _overridden(written, environment)


def checked(model: type[_Model], settings: dict[str, Any], origin: Path) -> _Model:
    try:
        return model.model_validate(settings)
    except ValidationError as error:
        problems = "\n".join(f"  {_explain(problem)}" for problem in error.errors())
        raise UserError(f"The config {origin} needs mending:\n{problems}") from None


def _overridden(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in overrides.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _overridden(base[key], value) if nested else value
    return merged


def _explain(problem: ErrorDetails) -> str:
    place = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        name = str(problem["loc"][-1])
        guesses = get_close_matches(name.lower(), _setting_names() - {name}, n=1, cutoff=0.7)
        return f"{place}: no such setting; " + (
            f"did you mean `{guesses[0]}`?" if guesses else "check its indent, or remove it"
        )
    if problem["type"] == "missing":
        return f"{'labels.maturity' if place == 'labels' else place}: is required; add it"
    message = problem["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message


def _setting_names() -> set[str]:
    return {name for section in Section.__subclasses__() for name in section.model_fields}
