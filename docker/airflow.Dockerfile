# Airflow with ftops, and the Java that Spark's driver needs. Build from the repository's root.
FROM apache/airflow:slim-3.4.1-python3.14

USER root
RUN apt-get update \
    && apt-get install --yes --no-install-recommends default-jre-headless procps \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner=airflow --group=root --mode=775 /data

USER airflow
WORKDIR /tmp/ftops
COPY --chown=airflow:root . .
RUN pip install --no-cache-dir --constraint constraints.txt \
    ".[s3,spark]" apache-airflow-providers-postgres psycopg2-binary
WORKDIR /opt/airflow
