"""Sizes past which input is refused, or output is cut. docs/matrix.md lists them."""

MIB = 1024 * 1024

CELLS = 2000
AXIS_COMBINATIONS = 100_000
YAML_BYTES = MIB
YAML_NODES = 200_000  # counted with aliases expanded
YAML_DEPTH = 30
JUNIT_BYTES = 512 * MIB
JUNIT_FILES = 20_000
LOG_BYTES = 32 * MIB
MESSAGE_CHARS = 2000
OUTPUT_CHARS = 8000
FAILURES_PER_TEST = 200
