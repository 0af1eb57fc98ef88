# Airflow, PostgreSQL and a Spark cluster on one machine, with the example DAGs.
# Secrets come from .env beside this file: see docs/deployment.md.
name: ftops

x-airflow: &airflow
  build:
    context: ..
    dockerfile: docker/airflow.Dockerfile
  environment:
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://airflow:${POSTGRES_PASSWORD:?}@postgres:5432/airflow
    AIRFLOW__API_AUTH__JWT_SECRET: ${JWT_SECRET:?}
    AIRFLOW__API__SECRET_KEY: ${API_SECRET:?}
    AIRFLOW__API__BASE_URL: http://127.0.0.1:8080
    AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?}
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
    AIRFLOW__CORE__LOAD_EXAMPLES: "false"
    AIRFLOW__CORE__PARALLELISM: "4"
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS: admin:admin
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /opt/airflow/logs/passwords.json
    AIRFLOW__FTOPS__SPARK_CONN_ID: spark_default
    AIRFLOW_CONN_SPARK_DEFAULT: '{"conn_type": "spark", "host": "spark://spark-master", "port": 7077}'
    FTOPS_EXAMPLES: /data
  volumes:
    - ../dags:/opt/airflow/dags:ro
    - ../configs:/data/configs:ro
    - data:/data
    - logs:/opt/airflow/logs
  depends_on:
    setup:
      condition: service_completed_successfully

x-spark: &spark
  build:
    context: ..
    dockerfile: docker/spark.Dockerfile
  init: true

services:
  postgres:
    image: postgres:16
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username airflow
      interval: 3s
      retries: 20

  setup:
    <<: *airflow
    command: [bash, -c, airflow db migrate && python -m ftops.demo.data /data/data]
    depends_on:
      postgres:
        condition: service_healthy

  api-server:
    <<: *airflow
    command: [airflow, api-server, --port, "8080"]
    ports:
      - 127.0.0.1:8080:8080

  scheduler:
    <<: *airflow
    command: [airflow, scheduler, --skip-serve-logs]

  dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]

  spark-master:
    <<: *spark
    command: [org.apache.spark.deploy.master.Master, --host, spark-master, --webui-port, "8081"]
    environment:
      SPARK_MASTER_OPTS: -Dspark.master.rest.enabled=false
    ports:
      - 127.0.0.1:8081:8081

  spark-worker:
    <<: *spark
    command: [org.apache.spark.deploy.worker.Worker, --work-dir, work, "spark://spark-master:7077"]
    volumes:
      - data:/data
    depends_on:
      - spark-master

volumes:
  data:
  database:
  logs:
