import pytest
from one_batch import SCHEME, workflow_credit


@pytest.fixture(scope="session")
def scheme_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("scheme") / "my scheme.py"
    file.write_text(SCHEME)
    return file


@pytest.fixture(scope="session")
def by_workflow(scheme_file, tmp_path_factory):
    """The turn advantages that the workflow's credit stage gives the batch, from that file."""
    return workflow_credit(scheme_file, tmp_path_factory.mktemp("credit"))
