from collections.abc import Callable, Sequence
from os import PathLike

def unpack(
    source: str | PathLike[str],
    output: str | PathLike[str],
    stdout: Callable[[bytes], None],
    stderr: Callable[[bytes], None],
    on_terminal: bool,
) -> None: ...
def run_command(arguments: Sequence[str]) -> int: ...
