import pytest

from orchestrator.scheduling.timings import Timings


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ORCHESTRATE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_a_new_cell_is_expected_to_take_as_long_as_the_slowest(tmp_path):
    timings = Timings(tmp_path)
    timings.record("a", "s", 1)
    timings.record("b", "s", 5)
    timings.save()
    assert [Timings(tmp_path).expected(cell, "s") for cell in "ac"] == [1, 5]


@pytest.mark.parametrize("damage", ['{"s": {"a', "[1]", '{"s": {"a": null}}', '{"s": 3}'])
def test_a_damaged_file_is_named_and_ignored(tmp_path, cache, caplog, damage):
    Timings(tmp_path).save()
    (path,) = (cache / "timings").iterdir()
    path.write_text(damage)
    assert Timings(tmp_path).expected("a", "s") == 0
    assert str(path) in caplog.text
