"""`doctor`: checks the engines, GPUs, drivers and disks, and shows which toolkits can run."""

import itertools
import shutil
from collections.abc import Iterator
from pathlib import Path

from orchestrator.cuda import compatibility, facts
from orchestrator.cuda.hardware import Hardware
from orchestrator.engines.connect import connect
from orchestrator.matrix.settings import Settings
from orchestrator.planning.hosts import Host, survey_hosts
from orchestrator.report.terminal.output import say
from orchestrator.report.terminal.tables import print_table
from orchestrator.support import files
from orchestrator.support.cancellation import Cancellation
from orchestrator.support.frozen import frozen
from orchestrator.support.text import count

_ENOUGH_GIB = 20
_WITH_NO_GPU = (
    "With no GPU, every toolkit can still build and run `gpu: false` suites "
    "(12.0 and later without Docker)."
)


@frozen
class _Check:
    subject: str
    is_ok: bool
    remark: str

    def row(self) -> list[str]:
        return [self.subject, "ok" if self.is_ok else "PROBLEM", self.remark]


def doctor(engine: str, addresses: tuple[str, ...]) -> bool:
    """Whether all is in order."""
    settings = Settings.model_validate({"engine": engine, "hosts": addresses})
    with connect(settings, Cancellation(), jobs=None) as connected:
        hosts = survey_hosts(connected, settings.gpus, may_pull=False)
        engines = dict.fromkeys(host.engine for host in hosts.reachable if host.engine)
        descriptions = [opened.describe() for opened in engines]

    checks = [_Check(subject="engine", is_ok=False, remark=why) for why in hosts.unreachable]
    disks = {files.cache_dir()}
    for description in descriptions:
        checks.append(_Check(subject="engine", is_ok=True, remark=description.summary))
        if description.storage and description.storage.exists():
            disks.add(description.storage)
    for host in hosts.reachable:
        checks += _gpu_checks(host)
    checks += map(_disk_check, sorted(disks))
    print_table(["check", "result", ""], [check.row() for check in checks])

    kinds = dict.fromkeys(host.hardware for host in hosts.reachable if host.hardware.driver)
    for hardware in kinds:
        say(f"\nToolkits on {hardware.gpu} with driver {hardware.driver}:")
        print_table(["cuda", "verdict", "why (for the newest)"], _toolkit_rows(hardware))
    if not kinds:
        say(f"\n{_WITH_NO_GPU}")
    return all(check.is_ok for check in checks)


def _gpu_checks(host: Host) -> list[_Check]:
    where = f"{host.name}: " if host.name else ""
    if host.no_gpu:
        return [_Check(subject="GPU", is_ok=False, remark=where + host.no_gpu.message)]
    hardware = host.hardware
    gpu = (
        f"{count(len(hardware.devices), 'device')}: {hardware.gpu}, "
        f"compute capability {hardware.capability or 'unknown'}, {hardware.memory_mib} MiB"
    )
    driver = f"{hardware.driver}, for CUDA up to {hardware.driver_cuda}"
    return [
        _Check(subject="GPU", is_ok=True, remark=where + gpu),
        _Check(subject="driver", is_ok=True, remark=where + driver),
    ]


def _disk_check(folder: Path) -> _Check:
    free_gib = shutil.disk_usage(folder).free / 2**30
    remark = f"{free_gib:.0f} GiB free at {folder}"
    is_ok = free_gib >= _ENOUGH_GIB
    if not is_ok:
        remark += "; a devel image takes about 8, so run `orchestrate clean` or free some"
    return _Check(subject="disk", is_ok=is_ok, remark=remark)


def _toolkit_rows(hardware: Hardware) -> Iterator[list[str]]:
    """One row for each range of toolkits with the same verdict."""
    verdicts = {cuda: compatibility.judge(cuda, hardware) for cuda in facts.toolkits()}
    for mode, group in itertools.groupby(verdicts, key=lambda cuda: verdicts[cuda].mode):
        toolkits = list(group)
        ends = dict.fromkeys([toolkits[0], toolkits[-1]])
        yield [" to ".join(ends), mode, verdicts[toolkits[-1]].reason]
