"""What every benchmark is given."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import configurations
import machine
from configurations import Configuration, Role
from machine import BenchError
from results import Figure, Results
from worker import Recording, Worker

MOST_BYTES_AN_EVENT = 6


@dataclass
class Bench:
    work: Path
    dist: Path
    cpus: set[int]
    # The build under test, then its variants.
    kernscopes: list[Configuration]
    with_peers: bool
    turns: int
    sets: int
    # After so long, a benchmark makes do with fewer turns or sets.
    seconds: float
    results: Results

    @functools.cached_property
    def _built(self) -> tuple[Path, Path]:
        return machine.build(self.work)

    @property
    def launch_worker(self) -> Path:
        return self._built[0]

    @property
    def floor(self) -> Configuration:
        return configurations.floor(self._built[1])

    def start(self, configuration: Configuration, command: Sequence[str] = ()) -> contextlib.closing[Worker]:
        """Runs `command`, or else the launch worker."""
        return contextlib.closing(
            Worker(configuration, command or [str(self.launch_worker)], self.cpus, self.work)
        )

    @contextlib.contextmanager
    def surviving_failure_of(self, configuration: Configuration) -> Iterator[None]:
        try:
            yield
        except BenchError as error:
            if configuration.role == Role.PEER:
                print(f"unavailable: {error}")
            else:
                self.results.add_error(str(error))

    def add_figure(self, what: str, name: str, value: float, target: float, unit: str) -> None:
        self.results.figures.append(Figure(what, name, value, target, unit))

    def add_size(self, workload: str, name: str, recording: Recording) -> None:
        print(f"{workload}, {name}: {recording.events:,} events in {recording.size_bytes:,} bytes")
        size = recording.size_bytes / recording.events
        self.add_figure(f"size at rest, {workload}", name, size, MOST_BYTES_AN_EVENT, "B an event")
