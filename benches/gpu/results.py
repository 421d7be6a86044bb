"""Figures against their targets, and whatever went wrong on the way."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Figure:
    what: str
    configuration: str
    value: float
    target: float
    unit: str

    @property
    def met(self) -> bool:
        return self.value <= self.target


@dataclass
class Results:
    machine: str
    figures: list[Figure] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    # Nanoseconds of each turn, by workload and configuration.
    turns: dict[str, dict[str, list[int]]] = field(default_factory=dict)
    # By configuration, the share of the kernels that was recorded in each set.
    shares: dict[str, list[float]] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return not self.errors and all(figure.met for figure in self.figures)

    def add_error(self, text: str) -> None:
        print(f"ERROR: {text}")
        self.errors.append(text)

    def print_summary(self) -> None:
        print(f"\n{'':44} {'':14} {'figure':>8}  {'at most':>7}")
        for f in self.figures:
            verdict = "met" if f.met else "NOT MET"
            print(f"{f.what:44} {f.configuration:14} {f.value:8.3f}  {f.target:7g} {f.unit:12} {verdict}")
        if self.errors:
            print("\nThe figures above do not stand while these do:")
        for error in self.errors:
            print(f"ERROR: {error.splitlines()[0]}")

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)))
