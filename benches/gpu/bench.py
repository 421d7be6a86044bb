"""What every benchmark is given."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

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
    launch_worker: Path
    floor: Configuration
    # The build under test, then its variants.
    kernscopes: list[Configuration]
    with_peers: bool
    turns: int
    sets: int
    results: Results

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
