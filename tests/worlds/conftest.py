import shutil
from pathlib import Path

import pytest
from support import ROOT


@pytest.fixture
def own_envs(scratch_folder):
    """The user's module, in the current folder."""
    return Path(shutil.copy(ROOT / "tests" / "own_envs.py", "."))
