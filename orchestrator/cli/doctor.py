import click

_ENOUGH_GIB = 20


@click.command()
@click.option(
    "--engine", type=click.Choice(["docker", "local", "auto"]), default="docker", show_default=True
)
@click.option("--host", "hosts", metavar="HOST", multiple=True, help="A Docker context or address.")
def doctor(engine: str, hosts: tuple[str, ...]) -> int:
    """Check the engine, GPU, driver and disk, and show which toolkits can run."""
    import itertools
    import shutil

    from orchestrator.cuda import compatibility, facts
    from orchestrator.execution.fleet import Fleet
    from orchestrator.matrix.settings import Settings
    from orchestrator.report.terminal import print_table, say
    from orchestrator.support import files
    from orchestrator.support.text import count

    with Fleet(Settings.model_validate({"engine": engine, "hosts": hosts})) as fleet:
        fleet.open(may_pull=False)
        checks = [("engine", False, problem) for problem in fleet.problems]
        disks = {files.cache_dir()}
        for each in dict.fromkeys(station.engine for station in fleet.stations):
            description, storage = each.describe()
            checks.append(("engine", True, description))
            disks |= {storage} if storage and storage.exists() else set()
    for station in fleet.stations:
        where, hardware = (
            f"{station.engine.host}: " if station.engine.host else "",
            station.hardware,
        )
        if station.no_gpu:
            checks.append(("GPU", False, where + station.no_gpu))
            continue
        size = f"compute capability {hardware.capability or 'unknown'}, {hardware.memory_mib} MiB"
        checks.append(
            (
                "GPU",
                True,
                f"{where}{count(len(hardware.devices), 'device')}: {hardware.gpu}, {size}",
            )
        )
        checks.append(
            ("driver", True, f"{where}{hardware.driver}, for CUDA up to {hardware.driver_cuda}")
        )
    for disk in sorted(disks):
        free = shutil.disk_usage(disk).free / 2**30
        remedy = (
            ""
            if free >= _ENOUGH_GIB
            else "; a devel image takes about 8, so run `orchestrate clean` or free some"
        )
        checks.append(("disk", not remedy, f"{free:.0f} GiB free at {disk}{remedy}"))
    print_table(
        ["check", "result", ""],
        [[name, "ok" if ok else "PROBLEM", said] for name, ok, said in checks],
    )
    for hardware in dict.fromkeys(
        station.hardware for station in fleet.stations if station.hardware.driver
    ):
        say(f"\nToolkits on {hardware.gpu} with driver {hardware.driver}:")
        verdicts = {cuda: compatibility.judge(cuda, hardware) for cuda in facts.toolkits()}
        modes = {cuda: verdict.mode for cuda, verdict in verdicts.items()}
        groups = [list(group) for _, group in itertools.groupby(modes, modes.get)]
        rows = [
            [" to ".join(dict.fromkeys([g[0], g[-1]])), verdicts[g[0]].mode, verdicts[g[-1]].reason]
            for g in groups
        ]
        print_table(["cuda", "verdict", "why (for the newest)"], rows)
    if not any(station.hardware.driver for station in fleet.stations):
        say(
            "\nWith no GPU, every toolkit can still build and run `gpu: false` suites (12.0 and later without Docker)."
        )
    return 0 if all(ok for _, ok, _ in checks) else 3
