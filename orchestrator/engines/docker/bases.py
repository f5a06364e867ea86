"""Gets a cell's base image onto an engine."""

import logging

from orchestrator.build.outcome import Base, BuildContext
from orchestrator.build.sources import digest_of
from orchestrator.cuda import facts
from orchestrator.engines.docker.errors import Refusal
from orchestrator.engines.docker.store import Store, StoredImage
from orchestrator.matrix.cells import Cell
from orchestrator.support.errors import EngineError

logger = logging.getLogger(__name__)

_CONDA_PLATFORMS = {"amd64": "linux-64", "arm64": "linux-aarch64"}


def fetch_base(store: Store, cell: Cell, context: BuildContext) -> Base:
    """Pulls the image if it is missing, or if `pull` says so."""
    reference = cell.settings.image
    image = store.find(reference)
    if image is None or cell.settings.pull == "always":
        image = _pull(store, reference, image, context)
    env = {}
    for assignment in image.config.get("Env") or []:
        name, _, value = assignment.partition("=")
        env[name] = value
    user = image.config.get("User") or ""
    return Base(
        reference=reference,
        digest=image.registry_digest or image.id,
        content=digest_of(image.layers, env, user),
        platform=_CONDA_PLATFORMS.get(image.architecture, f"linux-{image.architecture}"),
        env=env,
        user=user,
        id=image.id,
    )


def _pull(
    store: Store, reference: str, present: StoredImage | None, context: BuildContext
) -> StoredImage:
    context.on_stage(f"pulling {reference}")
    try:
        store.registries.pull(reference, context.log)
    except Refusal as error:
        if present and not present.registry_digest:
            logger.warning("%s; using the image at hand, which is from no registry", error)
            return present
        if not present and (copied := store.copy_from_any_peer(reference)):
            return copied
        if hint := facts.missing_tag(reference):
            raise EngineError(f"{error}; {hint}") from error
        raise
    return store.get(reference)
