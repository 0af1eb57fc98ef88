from collections import defaultdict
from types import SimpleNamespace


def perform(operator, map_index=-1, run_id="run", xcoms=None, **values):
    """Render and execute one operator as a task runner does. Whole DAGs are in test_dags.py."""
    pushed, events = {}, defaultdict(lambda: SimpleNamespace(extra={}))
    instance = SimpleNamespace(
        dag_id="dag",
        stats_tags={},
        run_id=run_id,
        task_id=operator.task_id,
        map_index=map_index,
        xcom_pull=lambda task_ids, key: (xcoms or {}).get(task_ids, {}).get(key),
        xcom_push=pushed.__setitem__,
    )
    context = {"ti": instance, "outlet_events": events, **values}
    operator.render_template_fields(context)
    return operator.execute(context)
