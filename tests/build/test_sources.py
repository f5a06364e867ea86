"""The digest of a build's files, and the archive that must match it."""

import errno
import logging
import os

import pytest

from orchestrator.build import archives
from orchestrator.build.sources import Sources, SourcesChanged
from tests.build.trees import make, packed, packed_text, write

pytestmark = pytest.mark.usefixtures("cache")


def test_a_new_time_leaves_the_digest(tmp_path, old_files):
    path = write(tmp_path, "a")
    before = Sources(tmp_path).digest
    os.utime(path, (1, 1))
    assert Sources(tmp_path).digest == before


def test_an_edit_under_the_old_time_changes_the_digest(tmp_path, old_files):
    path = write(tmp_path, "a", "1")
    before, status = Sources(tmp_path).digest, path.stat()
    while path.stat().st_ctime_ns == status.st_ctime_ns:
        path.write_text("2")
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert Sources(tmp_path).digest != before


@pytest.mark.parametrize(
    ("name", "mode"), [("d/a", 0o600), ("d/a", 0o755), ("d/a", 0o444), ("d", 0o700)]
)
def test_a_mode_counts_and_is_kept(tmp_path, old_files, name, mode):
    write(tmp_path, "d/a").chmod(0o644)
    (tmp_path / "d").chmod(0o755)
    before = Sources(tmp_path).digest
    (tmp_path / name).chmod(mode)
    sources = Sources(tmp_path)
    assert sources.digest != before
    assert packed(sources)[name].mode == mode


def test_a_set_id_bit_is_not_kept(tmp_path):
    write(tmp_path, "a").chmod(0o4755)
    assert packed(Sources(tmp_path))["a"].mode == 0o755


def test_an_empty_folder_counts(tmp_path):
    before = Sources(tmp_path).digest
    (tmp_path / "empty").mkdir()
    assert Sources(tmp_path).digest != before


def test_the_order_of_times_is_kept(tmp_path):
    os.utime(write(tmp_path, "generated"), (1, 1))
    write(tmp_path, "generator")
    entries = packed(Sources(tmp_path))
    assert entries["generated"].mtime < entries["generator"].mtime


def test_a_new_name_changes_the_layout(tmp_path):
    before = Sources(tmp_path).layout
    make(tmp_path, "local.cfg")
    assert Sources(tmp_path).layout != before


def test_an_edit_leaves_the_layout(tmp_path):
    write(tmp_path, "a.h", "1")
    before = Sources(tmp_path).layout
    write(tmp_path, "a.h", "2")
    assert Sources(tmp_path).layout == before


def test_unusual_includes_are_found_and_remembered(tmp_path, old_files):
    source = '#include <vector>\n#include "a.h"\n#include <x/impl.cu>\n#if __has_include(<cfg>)'
    write(tmp_path, "a.cu", source)
    Sources(tmp_path)
    assert Sources(tmp_path).unusual_includes == {"impl.cu", "cfg"}


def test_an_edit_behind_a_link_is_seen(tmp_path):
    write(tmp_path, "lib/deep/mylib.py", "1")
    (tmp_path / "app").mkdir()
    (tmp_path / "app/vendor").symlink_to(tmp_path / "lib")
    before = Sources(tmp_path / "app").behind_links
    assert Sources(tmp_path / "app").behind_links == before
    write(tmp_path, "lib/deep/mylib.py", "22")
    assert Sources(tmp_path / "app").behind_links != before


def test_a_file_that_grows_is_packed_as_it_was_hashed(tmp_path, old_files):
    path = write(tmp_path, "run.log", "first\n")
    sources = Sources(tmp_path)
    with path.open("a") as log:
        log.write("second\n")
    assert packed_text(sources, "run.log") == "first\n"


def test_a_recent_file_that_is_rewritten_is_packed_as_it_was_hashed(tmp_path):
    write(tmp_path, "status", "starting")
    sources = Sources(tmp_path)
    write(tmp_path, "status", "done")
    assert packed_text(sources, "status") == "starting"


def test_a_recent_file_that_is_removed_is_packed_as_it_was_hashed(tmp_path):
    path = write(tmp_path, "swap", "text")
    sources = Sources(tmp_path)
    path.unlink()
    assert packed_text(sources, "swap") == "text"


@pytest.mark.parametrize("after", ["1", "4321", "longer than it was"])
def test_an_edit_of_an_old_file_is_never_baked_under_the_old_digest(tmp_path, old_files, after):
    write(tmp_path, "a", "1234")
    sources = Sources(tmp_path)
    write(tmp_path, "a", after)
    with pytest.raises(SourcesChanged):
        sources.archive("x")


def cut_short(content):
    return content[:-10]


def other_digest(content):
    return content[:-8] + b"0000" + content[-4:]


def other_type(content):
    return b"[1]"


@pytest.mark.parametrize("damage", [cut_short, other_digest, other_type])
def test_damaged_digests_are_made_again(tmp_path, cache, old_files, damage):
    make(tmp_path, "a")
    before = Sources(tmp_path).digest
    (record,) = cache.glob("digests/*")
    whole = record.read_bytes()
    record.write_bytes(damage(whole))
    assert Sources(tmp_path).digest == before
    assert record.read_bytes() == whole


def test_digests_that_cannot_be_written_give_a_warning(tmp_path, cache, old_files, caplog):
    make(tmp_path, "a")
    Sources(tmp_path)
    (record,) = cache.glob("digests/*")
    record.unlink()
    record.mkdir()
    assert list(Sources(tmp_path).paths) == ["a"]
    assert f"cannot write {record}" in caplog.text


def test_a_cache_that_cannot_be_made_gives_a_warning(tmp_path, cache, monkeypatch, caplog):
    blocked = write(cache, "file") / "cache"
    monkeypatch.setenv("ORCHESTRATE_CACHE", str(blocked))
    make(tmp_path, "a")
    assert list(packed(Sources(tmp_path))) == ["a"]
    assert str(blocked) in caplog.text


def test_with_a_full_cache_the_archive_goes_elsewhere(tmp_path, cache, monkeypatch, caplog):
    pack = archives.pack

    def pack_unless_in_cache(destination, *rest):
        if destination.is_relative_to(cache):
            raise OSError(errno.ENOSPC, "No space left on device")
        return pack(destination, *rest)

    monkeypatch.setattr(archives, "pack", pack_unless_in_cache)
    make(tmp_path, "a")
    assert list(packed(Sources(tmp_path))) == ["a"]
    (record,) = caplog.records
    assert record.levelno == logging.WARNING
    assert str(cache) in record.getMessage()
