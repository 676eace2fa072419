import os
import random

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")  # tests run side by side

import numpy as np
import pytest
import torch


def pytest_collection_modifyitems(items):
    """Files that start processes go first, so that no worker ends on a long one alone."""
    long = {
        item.path
        for item in items
        if "project" in item.fixturenames or hasattr(getattr(item, "module", None), "Project")
    }
    items.sort(key=lambda item: item.path not in long)


@pytest.fixture(autouse=True)
def _seeded():
    """So that no outcome depends on which tests ran before."""
    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)


@pytest.fixture
def project(tmp_path):
    from support import (
        Project,  # it needs the pipeline, which the library's own tests can do without
    )

    return Project(tmp_path)
