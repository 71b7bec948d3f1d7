"""The Airflow provider, and the only part that imports Airflow.

DAG files are parsed every few seconds, so these modules import pandas and the ledger only inside tasks.
"""
