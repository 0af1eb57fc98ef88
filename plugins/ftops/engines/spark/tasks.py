"""What runs on an executor: a partition's rows in, a pickled result out."""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from threadpoolctl import threadpool_limits
from upath import UPath

from ftops.artifacts.paths import exists
from ftops.errors import InputError, TooLarge
from ftops.libs import np, pa

RESULT_SCHEMA = "first long, piece int, content binary"
PIECE_BYTES = 16 << 20  # Spark Connect limits the size of a message.


@dataclass(frozen=True)
class Failure:
    """An error that a retry would only repeat. As a result, it spares Spark the retries."""

    error: Exception


@dataclass(frozen=True)
class Task:
    """Takes the numbers of parts, and gives rows of RESULT_SCHEMA."""

    load: Callable[[int], Any]
    work: Callable[[Iterator[tuple[int, Any]]], Any]
    marker: UPath
    """A file that the driver wrote in the job's scratch folder."""

    def on_numbers(self, numbers: Iterable[int]) -> Iterator[tuple[int, int, bytes]]:
        if not (numbers := list(numbers)):
            return
        try:
            with prepared_executor():
                if not exists(self.marker):
                    raise invisible(self.marker.parent)
                result = self.work((number, self.load(number)) for number in numbers)
        except (InputError, TooLarge) as error:
            result = Failure(error)
        except FileNotFoundError as error:
            result = Failure(invisible(error.filename or error))
        content = pickle.dumps(result)
        for piece, at in enumerate(range(0, len(content), PIECE_BYTES)):
            yield numbers[0], piece, content[at : at + PIECE_BYTES]

    def on_arrow(self, batches: Iterable[Any]) -> Iterator[Any]:
        schema = pa.schema({"first": pa.int64(), "piece": pa.int32(), "content": pa.binary()})
        for result in self.on_numbers(numbers_in(batches)):
            yield pa.record_batch([[cell] for cell in result], schema=schema)


def numbers_in(batches: Iterable[Any]) -> Iterator[int]:
    return (number for batch in batches for number in batch.column(0).to_pylist())


def prepared_executor() -> Any:
    """Keep the libraries to the cores that Spark gave the task."""
    os.environ.setdefault("POLARS_MAX_THREADS", os.environ.get("OMP_NUM_THREADS", "1"))
    np.zeros(0)  # BLAS must be loaded before it can be limited.
    return threadpool_limits(1, "blas")


def invisible(path: object) -> InputError:
    return InputError(
        f"A Spark executor cannot see {path}. Inputs, outputs, models and indexes must be on "
        "storage that all executors share: the same mount on each, or object storage."
    )
