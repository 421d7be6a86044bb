"""The ways of running a worker: untraced, under the floor, under kernscope, under a peer."""

import shlex
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from machine import find_nsys

# Each worker runs in a folder of its own, which receives these.
CAPTURE = "run.kscope"
FLOOR_COUNT = "floor.count"
NSYS_OUTPUT = "nsys-output"


class Role(Enum):
    UNTRACED = auto()
    FLOOR = auto()
    STOPPED_FLOOR = auto()
    KERNSCOPE = auto()
    PEER = auto()


@dataclass(frozen=True)
class Configuration:
    name: str
    role: Role
    # What comes before and after the worker's command.
    prefix: tuple[str, ...] = ()
    suffix: tuple[str, ...] = ()
    environment: dict[str, str] = field(default_factory=dict, compare=False)
    # It records only a part of the run.
    pauses: bool = False


UNTRACED = Configuration("untraced", Role.UNTRACED)
# How far it is from 1.00 is the noise.
CONTROL = Configuration("untraced again", Role.UNTRACED)
IN_PROCESS_PEERS = [Configuration(name, Role.PEER, suffix=(name,)) for name in ("torch.profiler", "Proton")]
OPERATOR_PEER, STACK_PEER, STOPPED_PEER = (
    Configuration(name, Role.PEER, suffix=(name,))
    for name in ("torch.profiler, CPU", "torch.profiler, stack", "torch.profiler, off")
)


def floor(library: Path) -> Configuration:
    environment = {"CUDA_INJECTION64_PATH": str(library), "FLOOR_COUNT_FILE": FLOOR_COUNT}
    return Configuration("floor", Role.FLOOR, environment=environment)


def nsys() -> Configuration:
    options = ["--trace=cuda", "--cuda-graph-trace=node", "--sample=none", "--cpuctxsw=none"]
    return Configuration("nsys", Role.PEER, (find_nsys() or "nsys", "profile", *options, "-o", NSYS_OUTPUT))


def kernscope(description: str, dist: Path) -> Configuration:
    """From "NAME [dist=FOLDER] [VARIABLE=VALUE]... [RECORD OPTION]..."."""
    name, *words = shlex.split(description)
    environment = {}
    while words and "=" in words[0] and not words[0].startswith("-"):
        key, _, value = words.pop(0).partition("=")
        environment[key] = value
    program = Path(environment.pop("dist", dist)).resolve() / "bin/kernscope"
    if not program.is_file():
        raise ValueError(f"{program} is missing; build it with `cargo xtask dist`")
    prefix = (str(program), "record", "-o", CAPTURE, *words, "--")
    return Configuration(name, Role.KERNSCOPE, prefix, environment=environment)
