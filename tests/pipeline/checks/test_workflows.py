import shutil
import subprocess

import pytest

from workspace import PROJECT


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_the_workflows_pass_actionlint():
    workflows = sorted(PROJECT.glob(".github/workflows/*.yml"))
    assert workflows
    result = subprocess.run(["actionlint", *workflows], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
