"""Set-up for a process that exists only to run ftops: the command, or a Spark driver."""

import logging
import signal
import sys


def own_the_process() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("ftops").setLevel(logging.INFO)
    # Exiting by an exception lets a job stop Spark and delete its staging area.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
