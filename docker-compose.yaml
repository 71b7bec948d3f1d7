# Airflow with Celery workers, on one Docker host. See docs/deployment.md.
#
#   make .env
#   docker compose up --build --detach

x-airflow: &airflow
  build: .
  init: true
  restart: unless-stopped
  environment: &environment
    AIRFLOW__API__BASE_URL: http://127.0.0.1:8080
    AIRFLOW__API__SECRET_KEY: ${API_SECRET_KEY:?run make .env}
    AIRFLOW__API_AUTH__JWT_SECRET: ${JWT_SECRET:?run make .env}
    AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?run make .env}@redis:6379/0
    AIRFLOW__CELERY__RESULT_BACKEND: db+postgresql+psycopg://airflow:${POSTGRES_PASSWORD}@postgres:5432/airflow
    AIRFLOW__CELERY__WORKER_CONCURRENCY: "2"
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
    AIRFLOW__CORE__EXECUTOR: CeleryExecutor
    AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?run make .env}
    AIRFLOW__CORE__LOAD_EXAMPLES: "False"
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS: admin:admin
    AIRFLOW__CORE__TEST_CONNECTION: Enabled
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://airflow:${POSTGRES_PASSWORD}@postgres:5432/airflow
    # A lost worker's task is retried after one minute, and not five.
    AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT: "60"
    AIRFLOW_CONN_CARDSYNC_LEDGER: postgres://airflow:${POSTGRES_PASSWORD}@postgres:5432/airflow
    CARDSYNC_CONFIG: /opt/airflow/docker/cardsync.yaml
  volumes:
    - ./docker:/opt/airflow/docker:ro
    - ./include:/opt/airflow/include:ro
    - files:/opt/airflow/files
    - logs:/opt/airflow/logs
  depends_on: &depends-on
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

x-healthcheck: &healthcheck
  interval: 30s
  timeout: 30s
  retries: 5
  start_period: 60s

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make .env}
    ports: ["127.0.0.1:${POSTGRES_PORT:-5433}:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *healthcheck
      # Over TCP, since the server that sets up a new volume answers on the socket too early.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, airflow]
      interval: 5s

  redis:
    # As in Airflow's own Compose file, since Redis changed its licence after 7.2.
    image: redis:7.2-bookworm
    restart: unless-stopped
    command: [redis-server, --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      <<: *healthcheck
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

  migrate:
    <<: *airflow
    command: [airflow, db, migrate]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  api-server:
    <<: *airflow
    environment:
      <<: *environment
      PASSWORDS: '{"admin": "${ADMIN_PASSWORD:?run make .env}"}'
    command:
      - sh
      - -c
      - printenv PASSWORDS > simple_auth_manager_passwords.json.generated && exec airflow api-server
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8080/api/v2/monitor/health')"]

  scheduler:
    <<: *airflow
    command: [airflow, scheduler, --skip-serve-logs]
    healthcheck:
      <<: *healthcheck
      test: [CMD, airflow, jobs, check, --local, --job-type, SchedulerJob]

  dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]
    healthcheck:
      <<: *healthcheck
      test: [CMD, airflow, jobs, check, --local, --job-type, DagProcessorJob]

  triggerer:
    <<: *airflow
    command: [airflow, triggerer, --skip-serve-logs]
    healthcheck:
      <<: *healthcheck
      test: [CMD, airflow, jobs, check, --local, --job-type, TriggererJob]

  worker:
    <<: *airflow
    command: [airflow, celery, worker, --skip-serve-logs]
    deploy:
      replicas: 2
    stop_grace_period: 1m
    depends_on:
      <<: *depends-on
      # A task that can't reach the API server fails as it starts.
      api-server:
        condition: service_healthy
    healthcheck:
      <<: *healthcheck
      test:
        - CMD-SHELL
        - celery --broker "$$AIRFLOW__CELERY__BROKER_URL" inspect ping --timeout 20 --destination "celery@$$(hostname)"

  sandbox:
    profiles: [sandbox]
    build: .
    init: true
    command: [cardsync, sandbox, --host, 0.0.0.0]
    ports: ["127.0.0.1:8787:8787"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8787/_sandbox/health')"]

  sandbox-connections:
    <<: *airflow
    profiles: [sandbox]
    command: [airflow, connections, import, docker/sandbox_connections.yaml]
    restart: "no"

volumes:
  files:
  logs:
  postgres:
