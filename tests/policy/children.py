"""Forked children, which start far faster than new interpreters."""

import os
import signal
import time
import traceback
from collections.abc import Callable

_MOST_SECONDS = 60


def start(work: Callable[[], object]) -> int:
    child = os.fork()
    if child:
        return child
    try:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(_MOST_SECONDS)
        work()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def exit_code(child: int) -> int:
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def race(work, racers=8):
    """Start `work(number)` in each child at the same moment, and return what they report."""
    gate, opener = os.pipe()
    reports, reporter = os.pipe()

    def run(number):
        os.read(gate, 1)
        os.write(reporter, f"{work(number)}\n".encode())

    children = [start(lambda number=number: run(number)) for number in range(racers)]
    os.write(opener, bytes(racers))
    assert [exit_code(child) for child in children] == [0] * racers
    for descriptor in (gate, opener, reporter):
        os.close(descriptor)
    with open(reports) as lines:
        return lines.read().split()


def shown_before_a_kill(release, seconds, first=lambda: None):
    """Run `release` over and over in a child, kill it, and count the runs that finished."""
    reader, writer = os.pipe()

    def work():
        first()
        os.write(writer, b"!")
        while True:
            release()
            os.write(writer, b".")

    child = start(work)
    os.close(writer)
    with open(reader, "rb") as output:
        output.read(1)
        time.sleep(seconds)
        os.kill(child, signal.SIGKILL)
        assert exit_code(child) == -signal.SIGKILL
        return len(output.read())
