import pytest

from tests.session.audited import Cell


@pytest.fixture
def cell(tmp_path):
    return Cell(tmp_path.resolve())
