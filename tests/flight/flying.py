"""What the flight recorder's tests share."""

from support.commands import wait_until


def finish_once(recording, has_happened, gate="end"):
    """Holds the program at `gate` until its report passes `has_happened`, since eviction may lag."""
    recording.reach(gate)
    wait_until(lambda: has_happened(recording.report()), "eviction")
    recording.open(gate)
    return recording.finish()
