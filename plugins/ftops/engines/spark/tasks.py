"""What runs on an executor: a partition's rows in, a pickled result out."""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from threadpoolctl import threadpool_limits
from upath import UPath

from ftops.errors import InputError, Misjudged
from ftops.libs import np, pa

RESULT_SCHEMA = "first long, piece int, content binary"
PIECE_BYTES = 16 << 20  # Spark Connect limits the size of a message.


@dataclass(frozen=True)
class Failure:
    """An error that a retry would only repeat. As a result, it spares Spark the retries."""

    error: Exception


@dataclass(frozen=True)
class Task:
    """For `mapInArrow`, on rows of a part number and, after a join, a payload."""

    load: Callable[[int, Any], Any]
    work: Callable[[Iterator[tuple[int, Any]]], Any]
    marker: UPath
    """A file that the driver wrote in the job's scratch folder."""

    def items(self, rows: Iterable[dict[str, Any]]) -> Iterator[tuple[int, Any]]:
        return ((row["part"], self.load(row["part"], row.get("payload"))) for row in rows)

    def __call__(self, batches: Iterable[Any]) -> Iterator[Any]:
        rows = (row for batch in batches for row in batch.to_pylist())
        if (first := next(rows, None)) is None:
            return
        try:
            with prepared_executor():
                if not self.marker.exists():
                    raise invisible(self.marker.parent)
                result = self.work(self.items(row for some in ([first], rows) for row in some))
        except (InputError, Misjudged) as error:
            result = Failure(error)
        except FileNotFoundError as error:
            result = Failure(invisible(error.filename or error))
        content = pickle.dumps(result)
        for piece, at in enumerate(range(0, len(content), PIECE_BYTES)):
            yield arrow_row(
                first=first["part"], piece=piece, content=content[at : at + PIECE_BYTES]
            )


def arrow_row(first: int, piece: int, content: bytes) -> Any:
    schema = pa.schema({"first": pa.int64(), "piece": pa.int32(), "content": pa.binary()})
    return pa.record_batch([[first], [piece], [content]], schema=schema)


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
