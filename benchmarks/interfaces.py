"""A job through Python or an operator, and the timings that are not of a whole process."""

import subprocess
import sys
import time
import timeit
from types import SimpleNamespace


def through(interface, command, *arguments):
    import ftops

    *flags, source, target = arguments
    pairs = zip(flags[::2], flags[1::2], strict=True)
    options = {flag[2:].replace("-", "_"): value for flag, value in pairs}
    stem = command.title().replace("-", "")
    if interface == "Python":
        kind = getattr(ftops, stem)
        job = kind(**{name: options.pop(name) for name in kind.model_fields if name in options})
        ftops.run(job, source, target, **options)
        return
    from ftops import operators

    kind = getattr(operators, "DummyEncodeOperator" if command == "dummy" else f"{stem}Operator")
    operator = kind(task_id="job", input_path=source, output_path=target, **options)
    names = {"dag_id": "dag", "run_id": "run", "task_id": "job", "map_index": -1}
    operator.execute({"ti": SimpleNamespace(**names, xcom_push=lambda *_: None)})


def one_row(model_path, source, sep):
    """Seconds a row, over 2,000 different rows, once the model is warm."""
    import ftops

    model = ftops.load(model_path)
    with open(source) as file:
        rows = [next(file).rstrip("\n").split(sep) for _ in range(2001)]
    model.transform_row(rows.pop())
    return min(
        timeit.repeat(lambda: list(map(model.transform_row, rows)), number=1, repeat=3)
    ) / len(rows)


def operator_import():
    """What importing the operators adds where a DAG has already imported Airflow."""
    from airflow.sdk import DAG, BaseOperator, task  # noqa: F401

    began = time.perf_counter()
    import ftops.operators  # noqa: F401

    return time.perf_counter() - began


def in_fresh_process(function, *arguments):
    command = [sys.executable, "-m", __name__, function.__name__, *map(str, arguments)]
    return float(subprocess.check_output(command).splitlines()[-1])


if __name__ == "__main__":
    print(globals()[sys.argv[1]](*sys.argv[2:]))
