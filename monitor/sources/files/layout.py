"""What every file reader is asked for, and what it gives."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from monitor.arrays import Flags, Integers
from monitor.errors import UserError
from monitor.events.fields import Fields, locate
from monitor.events.reasons import Faults


@dataclass(frozen=True)
class Wanted:
    paths: Mapping[str, str]  # our name: the user's
    required: Sequence[str]
    mend: str  # how to name another column; {} stands for our name
    longest: int  # bytes in a line
    otherwise: Mapping[str, str] = field(default_factory=dict)  # a second name to try
    only_beside: Mapping[str, str] = field(default_factory=dict)  # fields of no use without another

    def routes(self, file: Path, columns: Iterable[pa.Field]) -> dict[str, list[str]]:
        """Where each field is among a file's columns."""
        columns = list(columns)
        found = {name: route for name, path in self.paths.items() if (route := locate(path, columns))}
        for name, path in self.otherwise.items():
            if name not in found and (route := locate(path, columns)):
                found[name] = route
        found = {name: route for name, route in found.items() if self.only_beside.get(name, name) in found}
        names = [column.name for column in columns]
        for name in self.required:
            if name not in found:
                listed = ", ".join(repr(each[:40]) for each in names[:30]) or "none"
                raise UserError(
                    f"{file} has no column `{self.paths[name]}`; its columns are {listed}. "
                    f"Name the right one with {self.mend.format(name)}."
                )
        for first, *_ in found.values():
            if names.count(first) > 1:
                raise UserError(f"{file} has two columns called `{first}`. Rename or remove one.")
        return found


@dataclass(frozen=True)
class Chunk:
    fields: Fields
    faults: Faults
    lines: Integers  # of each row in its file, from 1
    unit: str = "line"

    def where(self, keep: Flags) -> "Chunk":
        if keep.all():
            return self
        faults = Faults(0)
        faults.codes = self.faults.codes[keep]
        fields = {name: column.filter(keep) for name, column in self.fields.items()}
        return Chunk(fields, faults, self.lines[keep], self.unit)
