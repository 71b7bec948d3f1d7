"""`cardsync check`."""

import os
from collections import defaultdict

import typer


def prepare_airflow() -> None:
    """Set up Airflow's environment for a check. Call this before Airflow is imported."""
    os.environ.setdefault("AIRFLOW__LOGGING__LOGGING_LEVEL", "CRITICAL")
    # Outside a task, this is what lets Airflow look connections up in its own database.
    os.environ.setdefault("_AIRFLOW_PROCESS_CONTEXT", "server")


def print_check(account: str | None) -> None:
    prepare_airflow()
    from cardsync.provider.check import check

    problems = 0
    warnings = defaultdict(list)
    for verdict in check(account):
        if not verdict.good:
            problems += 1
            mark = typer.style("FAIL", fg="red")
        elif verdict.warning:
            warnings[verdict.warning].append(verdict.subject)
            mark = typer.style("warn", fg="yellow")
        else:
            mark = typer.style("ok  ", fg="green")
        typer.echo(f"{mark}  {verdict.subject}: {verdict.text}".replace("\n", "\n        "))
    if problems:
        typer.echo(f"\n{problems} to fix. Nothing was changed.")
        raise typer.Exit(1)
    risks = [f"{warning} ({', '.join(subjects)})" for warning, subjects in warnings.items()]
    summary = f"Runs would work, but {', and '.join(risks)}." if risks else "All is well."
    typer.echo(f"\n{summary} Only reads were tried. The cardsync page shows how the runs themselves have gone.")
