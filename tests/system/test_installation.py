"""cardsync works away from the checkout: copied into an Airflow, or installed from a wheel or from git."""

import os
import shutil
import subprocess

import pytest

from cardsync_sandbox import Sandbox
from tests.support.airflow import Airflow, connection
from tests.support.compose import ROOT

pytestmark = pytest.mark.services


def copy_folders(destination, *names):
    for name in names:
        shutil.copytree(
            ROOT / name, destination / name, copy_function=shutil.copy, ignore=shutil.ignore_patterns("*.pyc")
        )


def test_copied_folders_sync_the_sample_store_with_cardsync_not_installed(tmp_path, bare_python):
    with Sandbox() as box:
        airflow = Airflow(tmp_path, {}, {"snapcaster_shop": connection(box.snapcaster)})
        airflow.home.python = bare_python
        airflow.local_settings.unlink()
        del airflow.home.environment["CARDSYNC_CONFIG"]
        shutil.rmtree(airflow.home.folder / "dags")
        copy_folders(airflow.home.folder, "dags", "plugins", "include")
        with airflow:
            airflow.unpause("shop_sync_listings")
            [run, *_] = airflow.wait_for("the nightly run", lambda: airflow.runs("shop_sync_listings"))
            airflow.finish("shop_sync_listings", run["dag_run_id"])

            assert [plugin["name"] for plugin in airflow.rest.get("/plugins")["plugins"]].count("cardsync") == 1
            assert airflow.rest.get("/plugins/importErrors")["import_errors"] == []
        rows = (ROOT / "include" / "samples" / "inventory.csv").read_text(encoding="utf-8").splitlines()[1:]
        assert set(box.snapcaster.listings) == {row.partition(",")[0] for row in rows}


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    copy_folders(folder, "plugins", "include")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


def pip(python, command, *arguments):
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([python, "-m", "pip", command, *offline, *arguments], check=True)


def files_in(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_a_git_url_installs_every_file_of_both_packages_and_the_command(source, bare_python):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "All"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)

    pip(bare_python, "install", f"git+{source.as_uri()}")

    [installed] = bare_python.parents[1].glob("lib/python*/site-packages")
    assert files_in(installed / "cardsync") == files_in(source / "plugins" / "cardsync")
    assert files_in(installed / "cardsync_sandbox") == files_in(source / "include" / "cardsync_sandbox")
    assert "cardsync" in subprocess.check_output([bare_python.with_name("cardsync"), "--version"], text=True)


def test_the_demo_runs_from_a_wheel_and_leaves_the_users_airflow_alone(tmp_path, source, bare_python):
    pip(bare_python, "wheel", "--wheel-dir", tmp_path, source)
    [wheel] = tmp_path.glob("*.whl")
    pip(bare_python, "install", wheel)
    shutil.rmtree(source)

    theirs, temporary = tmp_path / "their-airflow", tmp_path / "tmp"
    temporary.mkdir()
    settings = {"AIRFLOW_HOME": theirs, "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{theirs}.db"}
    environment = {**os.environ, **settings, "CARDSYNC_CONFIG": theirs, "TMPDIR": temporary}
    command = [bare_python.with_name("cardsync"), "demo"]
    demo = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    assert (demo.returncode, demo.stderr) == (0, ""), demo.stdout
    assert "/refunds: applied, but no reply. Retried with the same key." in demo.stdout
    assert "All checks passed" in demo.stdout
    assert "Mana Pool lists the" in demo.stdout
    assert len(demo.stdout.splitlines()) < 48
    assert [*tmp_path.glob("their-airflow*"), *temporary.iterdir()] == []
