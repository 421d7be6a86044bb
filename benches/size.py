"""The size of a closed capture. An event is a kernel, a copy, a call or a range."""

from harness import build_storm, run, scratch_capture, show

LAUNCHES = 1_000_000


def main() -> None:
    with scratch_capture() as capture:
        run(capture.recording([build_storm(), str(LAUNCHES)]))
        events = capture.events("kernels", LAUNCHES)
        size = sum(path.stat().st_size for path in capture.path.rglob("*") if path.is_file())
    show(f"for each of {events:,} events", [size / events], "bytes", at_most=6)


if __name__ == "__main__":
    main()
