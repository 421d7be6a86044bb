"""Ctrl-C and SIGTERM reach the program exactly once, and the capture is then closed."""

import fcntl
import os
import pty
import signal
import termios

import pytest

from support.commands import run
from support.programs import puppet

COUNTING = (
    "launch alpha 5 finish catch-signals thread { gate ready } count-signals launch beta 2 finish exit 7"
)


def assert_one_signal_and_a_whole_capture(recording):
    recording.finish(7)
    assert recording.stdout == "1\n"
    assert recording.whole_report().by_name("kernels") == {"alpha": 5, "beta": 2}


@pytest.fixture
def terminal():
    """The keyboard's end of a terminal, and the options that start a recording on the other end."""
    keyboard, line = pty.openpty()
    yield keyboard, {"stdin": line, "preexec_fn": lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)}
    os.close(keyboard)
    os.close(line)


def test_ctrl_c_reaches_the_program_once(start, terminal):
    keyboard, on_terminal = terminal
    recording = start(puppet(COUNTING), **on_terminal)
    recording.reach("ready")
    os.write(keyboard, b"\x03")
    assert_one_signal_and_a_whole_capture(recording)


def test_the_program_can_read_its_terminal(start, terminal):
    keyboard, on_terminal = terminal
    recording = start(["head", "-n", "1"], **on_terminal)
    os.write(keyboard, b"typed\n")
    assert recording.finish().stdout == "typed\n"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=lambda number: number.name)
@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to the recorder", "to its group"])
def test_a_signal_reaches_the_program_once(start, send, number):
    recording = start(puppet(COUNTING))
    recording.reach("ready")
    send(recording.recorder.pid, number)
    assert_one_signal_and_a_whole_capture(recording)


def test_a_program_ended_by_sigterm_leaves_a_closed_capture(start):
    recording = start(puppet("push step pop gate ready"))
    recording.reach("ready")
    recording.recorder.terminate()
    recording.finish(128 + signal.SIGTERM)
    assert recording.rows("SELECT name FROM ranges") == [("step",)]


def test_the_program_inherits_the_signal_state_that_it_would_have_had(record):
    show = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
    direct = run("nohup", *show).stdout
    assert record(show, launcher=["nohup"]).stdout == direct
