# A Spark master or worker. It lacks ftops, which ships its own code to executors.
# Python's minor version must be that of the Airflow image.
FROM python:3.14-slim-bookworm

# The user is Airflow's, so that either side can replace what the other wrote in /data.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends default-jre-headless procps \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 50000 --gid 0 --create-home spark \
    && install --directory --owner=spark --group=root --mode=775 /data

COPY constraints.txt docker/executor-requirements.txt /tmp/
RUN pip install --no-cache-dir --constraint /tmp/constraints.txt \
    --requirement /tmp/executor-requirements.txt pyspark

USER spark
WORKDIR /home/spark
ENTRYPOINT ["spark-class"]
