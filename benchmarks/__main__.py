import tempfile
from collections.abc import Callable
from pathlib import Path

import click

from benchmarks import builds, commands, downloads, gpu, merges
from orchestrator.cuda import facts

WITHOUT_GPU = ("builds", "merge", "startup", "trees", "downloads")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([*WITHOUT_GPU, "gpu"]))
@click.option("--image", default="nvidia/cuda:{cuda_full}-devel-ubuntu22.04", show_default=True)
@click.option("--cuda", "toolkits", multiple=True, default=("12.4", "12.8", "12.9", "13.0"), show_default=True)
@click.option("--files", "sizes", multiple=True, default=(8, 40), show_default=True)
@click.option("--cmake", type=click.Path(path_type=Path), default="/usr", help="Has bin/ctest, for the gpu peer.")
@click.option("--repeats", default=5, show_default=True)
def main(
    names: tuple[str, ...], image: str, toolkits: tuple[str, ...], sizes: tuple[int, ...], cmake: Path, repeats: int
) -> None:
    """Run the benchmarks (all but `gpu` by default), and print each peer's time as a multiple of the product's."""
    newest = toolkits[-1]
    one_image = image.format(cuda=newest, cuda_full=facts.image_version(newest))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        work = Path(folder)
        benchmarks: dict[str, Callable[[], None]] = {
            "builds": lambda: builds.run(work, image, toolkits, sizes, repeats),
            "merge": lambda: merges.run(work, repeats),
            "startup": lambda: commands.startup(work, repeats),
            "trees": lambda: commands.trees(work, one_image, newest, repeats),
            "downloads": lambda: downloads.run(work, toolkits),
            "gpu": lambda: gpu.run(work, one_image, newest, cmake, repeats),
        }
        for name in names or WITHOUT_GPU:
            benchmarks[name]()


main()
