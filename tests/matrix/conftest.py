import pytest

from orchestrator.matrix.load import Choices, load_matrix
from orchestrator.support.errors import InputError


@pytest.fixture
def load(tmp_path):
    """Loads text or bytes as the matrix file m.yaml. Keywords are the command line's choices."""

    def load(content, **choices):
        path = tmp_path / "m.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_matrix(path, Choices(**choices))

    return load


@pytest.fixture
def mistakes(load):
    """The message with which a matrix file is refused."""

    def mistakes(content, **choices):
        with pytest.raises(InputError) as error:
            load(content, **choices)
        return str(error.value)

    return mistakes
