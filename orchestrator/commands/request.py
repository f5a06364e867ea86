"""The matrix that a command is asked to work on."""

import logging
from dataclasses import field
from pathlib import Path

from orchestrator.matrix.choices import Choices
from orchestrator.matrix.load import Matrix, load_matrix
from orchestrator.support.frozen import frozen
from orchestrator.support.steps import timed

logger = logging.getLogger(__name__)


@frozen
class MatrixRequest:
    """A matrix file, and what the command line adds to it."""

    path: Path
    choices: Choices = field(default_factory=Choices)

    def load(self, *, warn: bool = True) -> Matrix:
        with timed(f"loading {self.path}"):
            matrix = load_matrix(self.path, self.choices)
        for warning in matrix.warnings if warn else ():
            logger.warning("%s", warning)
        return matrix
