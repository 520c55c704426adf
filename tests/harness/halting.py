"""The `pfws` command, but that SIGUSR1 has it stop itself in the middle of its next fold."""

import signal
import sys

from service.cli import main
from service.storage import journal

_clear, _requests = journal.clear, []


def clear_and_halt(connection, counts):
    """The journal's rows are then deleted, and the sums that hold them are not yet written."""
    _clear(connection, counts)
    if counts and _requests:
        _requests.clear()
        signal.raise_signal(signal.SIGSTOP)


if __name__ == "__main__":
    journal.clear = clear_and_halt
    signal.signal(signal.SIGUSR1, lambda number, _: _requests.append(number))
    sys.exit(main())
