from collections import defaultdict
from types import SimpleNamespace


def perform(operator, map_index=-1, **values):
    """Render and execute one operator as a task runner does. Whole DAGs are in test_dags.py."""
    pushed, events = {}, defaultdict(lambda: SimpleNamespace(extra={}))
    instance = SimpleNamespace(
        dag_id="dag",
        run_id="run",
        task_id=operator.task_id,
        map_index=map_index,
        xcom_push=pushed.__setitem__,
    )
    context = {"ti": instance, "outlet_events": events, **values}
    operator.render_template_fields(context)
    return operator.execute(context)
