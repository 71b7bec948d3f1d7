"""`cardsync check`."""

import os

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
    silences = []
    for verdict in check(account):
        if not verdict.good:
            problems += 1
            mark = typer.style("FAIL", fg="red")
        elif verdict.means_silence:
            silences.append(verdict.subject)
            mark = typer.style("warn", fg="yellow")
        else:
            mark = typer.style("ok  ", fg="green")
        typer.echo(f"{mark}  {verdict.subject}: {verdict.text}".replace("\n", "\n        "))
    if problems:
        typer.echo(f"\n{problems} to fix. Nothing was changed.")
        raise typer.Exit(1)
    summary = f"Runs would work, but an alert may reach nobody ({', '.join(silences)})." if silences else "All is well."
    typer.echo(f"\n{summary} Only reads were tried. The cardsync page shows how the runs themselves have gone.")
