"""How long the user waits between the end of the program's `main` and the end of `record`."""

import time

from harness import Command, build_storm, figures, interleave, run, scratch_capture, show

LAUNCHES = 200_000
ROUNDS = 9


def seconds_after_main(command: Command) -> float:
    output = run(command)
    return time.monotonic() - figures(output)["leaving_at_s"]


def main() -> None:
    storm: Command = [build_storm(), str(LAUNCHES)]

    def recorded() -> float:
        with scratch_capture() as capture:
            seconds = seconds_after_main(capture.recording(storm))
            capture.events("kernels", LAUNCHES)
        return seconds

    untraced, traced = interleave(ROUNDS, lambda: seconds_after_main(storm), recorded)
    show("the program's own exit, untraced", untraced, "s")
    show(f"until record has exited, {LAUNCHES:,} launches", traced, "s", at_most=0.2)


if __name__ == "__main__":
    main()
