"""`ftops demo`: sample data, an Airflow home of its own, and the example DAGs."""
