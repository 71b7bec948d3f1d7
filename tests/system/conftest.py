import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest


@pytest.fixture
def bare_python(tmp_path):
    """The interpreter of a new virtual environment that has this one's packages, except for cardsync."""
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    [packages] = venv.glob("lib/python*/site-packages")
    for package in Path(sysconfig.get_path("purelib")).iterdir():
        if "cardsync" not in package.name:
            (packages / package.name).symlink_to(package)
    python = venv / "bin" / "python"
    attempt = subprocess.run(
        [python, "-c", "import airflow.version, cardsync"], env={"AIRFLOW_HOME": venv}, capture_output=True
    )
    assert b"No module named 'cardsync'" in attempt.stderr
    return python
