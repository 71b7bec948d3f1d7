FROM python:3.11-slim-bookworm

ENV AIRFLOW_HOME=/opt/airflow PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONUNBUFFERED=1

# The pinned packages get a layer of their own, so that a change to the source doesn't install them again.
COPY requirements.txt requirements-services.txt /src/
RUN pip install --no-deps --requirement /src/requirements.txt

COPY pyproject.toml README.md LICENSE /src/
COPY plugins /src/plugins
COPY include/cardsync_sandbox /src/include/cardsync_sandbox
RUN pip install --constraint /src/requirements-services.txt "/src[celery,postgres,s3]"

# A new volume takes the owner of the folder that it is mounted on.
RUN useradd --uid 50000 --create-home airflow \
    && install -d -o airflow $AIRFLOW_HOME $AIRFLOW_HOME/logs $AIRFLOW_HOME/files
COPY dags $AIRFLOW_HOME/dags

USER airflow
WORKDIR $AIRFLOW_HOME
CMD ["airflow", "version"]
