"""What a build stands on: the base image, conda-forge's packages, and then `setup`."""

from functools import partial

from orchestrator.build import steps
from orchestrator.build.outcome import Base, BuildContext
from orchestrator.build.recipe import ROOT, Recipe
from orchestrator.engines.docker.containers import Containers, ContainerSpec
from orchestrator.engines.docker.store import ENVIRONMENTS, Store, StoredImage
from orchestrator.engines.docker.toolkits import Toolkits
from orchestrator.engines.resources import HostResources
from orchestrator.matrix.settings import Settings
from orchestrator.session.channel import GRACE_SECONDS
from orchestrator.support.cancellation import Cancellation
from orchestrator.support.once import Once


def reruns_setup(settings: Settings) -> bool:
    """Whether this run distrusts what `setup` made in earlier ones."""
    return bool(settings.setup) and (settings.cache == "off" or settings.pull == "always")


def environment_name(recipe: Recipe, base: Base) -> str:
    return f"{ENVIRONMENTS}:{recipe.environment_key(base)}"


class Environments:
    """Makes each environment at most once in a run, however many builds and hosts want it."""

    def __init__(
        self,
        store: Store,
        containers: Containers,
        resources: HostResources,
        cancellation: Cancellation,
    ) -> None:
        self._store = store
        self._containers = containers
        self._resources = resources
        self._toolkits = Toolkits(store, cancellation)
        self._images: Once[StoredImage] = Once()

    def get(self, recipe: Recipe, base: Base, context: BuildContext) -> StoredImage:
        if not recipe.cell.settings.setup:
            return self._toolkits.get(recipe, base, context)
        name = environment_name(recipe, base)
        return self._images.get(name, partial(self._after_setup, name, recipe, base, context))

    def _after_setup(
        self, name: str, recipe: Recipe, base: Base, context: BuildContext
    ) -> StoredImage:
        peers = self._store.peers
        with peers.locks[name]:
            image = None
            if not reruns_setup(recipe.cell.settings):
                image = self._store.find(name) or self._store.copy_from_any_peer(name)
            elif name in peers.setup_ran_on:
                image = self._store.copy_from(peers.setup_ran_on[name], name)
            if image is None:
                toolkit = self._toolkits.get(recipe, base, context)
                image = self._run_setup(name, recipe, toolkit, context)
                peers.setup_ran_on[name] = self._store
            return image

    def _run_setup(
        self, name: str, recipe: Recipe, parent: StoredImage, context: BuildContext
    ) -> StoredImage:
        spec = ContainerSpec(
            image=parent.id,
            lifetime=steps.SETUP_SECONDS + GRACE_SECONDS,
            user="0",
            network=recipe.cell.settings.network,
        )
        cores = self._resources.build_cores
        with cores.place(), self._containers.running(spec) as container:
            if recipe.setup_files:
                self._store.put(container.id, ROOT, recipe.setup_files.archive("setup"))
            with cores.share(context.rivals) as jobs:
                context.on_stage("running setup")
                steps.run_setup(container.shell, recipe, context, jobs)
            return self._store.commit(container.id, parent, name)
