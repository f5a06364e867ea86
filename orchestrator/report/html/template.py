"""The page's template. Compiling it takes longer than all the rest of a small report."""

import base64
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket

from orchestrator.support import files

ASSETS = Path(__file__).parent / "assets"


class _CheckedCache(jinja2.BytecodeCache):
    """Jinja's own cache would load a damaged file, and raise an error on a full disk."""

    def load_bytecode(self, bucket: Bucket) -> None:
        if code := files.read_record(_path_of(bucket)).get("code"):
            bucket.bytecode_from_string(base64.b64decode(code))

    def dump_bytecode(self, bucket: Bucket) -> None:
        code = base64.b64encode(bucket.bytecode_to_string()).decode()
        files.write_record(_path_of(bucket), {"code": code})


def _path_of(bucket: Bucket) -> Path:
    return files.cache_dir("digests") / f"{bucket.checksum}-jinja-{jinja2.__version__}.json"


def page_template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS),
        bytecode_cache=_CheckedCache(),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html.j2")
