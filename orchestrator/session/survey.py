"""Asks nvidia-smi, in a session, which GPUs it sees. cuda/hardware.py reads the answers."""

from orchestrator.cuda.hardware import SURVEY_FIELDS
from orchestrator.session.shell import Shell

# Drivers before 510 have no compute_cap field, and no --version. The three calls run at once.
_SURVEY_SCRIPT = f"""
if ! command -v nvidia-smi >/dev/null; then
  echo "nvidia-smi is not installed; it comes with the NVIDIA driver"
  exit
fi
nvidia-smi --query-gpu=compute_cap,{SURVEY_FIELDS} --format=csv,noheader,nounits ||
  nvidia-smi --query-gpu=index,{SURVEY_FIELDS} --format=csv,noheader,nounits &
printf '%s\\n' "$(nvidia-smi -L)" &
printf '%s\\n' "$(nvidia-smi --version || nvidia-smi)"
wait
"""


def survey_gpus(shell: Shell) -> str:
    """The driver, and each GPU's model and memory, as text for `hardware.parse_survey`."""
    return shell.ask(_SURVEY_SCRIPT)


def list_gpus(shell: Shell) -> str:
    """What `nvidia-smi -L` prints: a line with the UUID of each GPU and MIG device."""
    return shell.ask("nvidia-smi -L")
