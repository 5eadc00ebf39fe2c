"""What checkrail writes for other programs, given to those programs: a browser, and protobuf."""

import os
import subprocess

import pytest


@pytest.fixture
def home(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path


@pytest.fixture
def checkrail(home):
    def run(*arguments, stdin="", check=True, **variables):
        return subprocess.run(
            [os.environ["CHECKRAIL_BIN"], *arguments],
            input=stdin,
            cwd=home / "project",
            env={"HOME": str(home), "PATH": os.environ["PATH"], **variables},
            capture_output=True,
            text=True,
            check=check,
        )

    return run
