"""Set-up for a process that exists only to run ftops: the command, or a Spark driver."""

import atexit
import gc
import logging
import os
import signal
import sys


def own_the_process() -> None:
    gc.set_threshold(200_000)  # Importing makes many objects, and no garbage.
    atexit.register(gc.freeze)  # The last collection would walk every module for nothing.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Spares starting threads that go unused.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("ftops").setLevel(logging.INFO)
    # Exiting by an exception lets a job stop Spark and delete its staging area.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
