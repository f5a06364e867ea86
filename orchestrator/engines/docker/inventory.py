"""The product's own images and volumes on an engine."""

import re
from datetime import datetime
from functools import partial
from typing import Any

from orchestrator.engines.docker import compiler_cache
from orchestrator.engines.docker.client import translated
from orchestrator.engines.docker.containers import Containers
from orchestrator.engines.docker.store import CELLS, ENVIRONMENTS
from orchestrator.housekeeping import Item

# By name and not by label, because a user's own image inherits labels from the one it is built on.
_OWN_TAG = re.compile(
    rf"(?:localhost/|docker\.io/library/)?(?:{CELLS}|{ENVIRONMENTS}):.*[0-9a-f]{{20}}"
)


def stored(api: Any) -> list[Item]:
    containers = Containers(api)
    containers.remove_leftovers()
    containers.close()
    with translated("listing what the engine stores"):
        usage = api.df()
    images = []
    for each in usage.get("Images") or []:
        tags = each.get("RepoTags") or []
        if own := next(filter(_OWN_TAG.fullmatch, tags), None):
            size = each["Size"] - max(0, each["SharedSize"])
            # Its names in a registry go with it; a name that the user gave it stays, and keeps it.
            names = [tag for tag in tags if re.search(r"[:-][0-9a-f]{20}$", tag)]
            images.append(
                Item(
                    f"image {own}",
                    size,
                    each["Created"],
                    partial(_remove, api.remove_image, *names),
                )
            )
    return images + [
        Item(
            f"volume {each['Name']}",
            max(0, (each.get("UsageData") or {}).get("Size", 0)),
            datetime.fromisoformat(each["CreatedAt"]).timestamp(),
            partial(_remove, api.remove_volume, each["Name"]),
        )
        for each in usage.get("Volumes") or []
        if compiler_cache.LABEL in (each.get("Labels") or {})
    ]


def _remove(remove: Any, *names: str) -> None:
    with translated("it cannot be removed"):
        for name in names:
            remove(name)
