import os

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")  # tests run side by side

import pytest


@pytest.fixture
def project(tmp_path):
    from support import Project  # it needs pydantic, which the library's own tests can do without

    return Project(tmp_path)
