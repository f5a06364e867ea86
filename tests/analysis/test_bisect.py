import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.analysis.bisect import Bisection, Trial, releases
from tests.results.builders import case, column

RELEASES = releases(with_updates=True, from_conda=False, also=())
places = st.integers(0, len(RELEASES) - 1)


@settings(derandomize=True, database=None)
@given(places, st.sets(places, max_size=12))
def test_the_boundary_is_as_narrow_as_the_usable_releases_allow(change, unusable):
    def test(release):
        index = RELEASES.index(release)
        return Trial(release=release, passes=None if index in unusable else index < change)

    bisection = Bisection(RELEASES, test)
    found = [
        (boundary.before.release, boundary.after.release)
        for boundary in bisection.search(["12.0", "12.4", "13.0"])
    ]
    usable = [index for index in range(len(RELEASES)) if index not in unusable]
    good, bad = [i for i in usable if i < change], [i for i in usable if i >= change]
    assert found == ([(RELEASES[good[-1]], RELEASES[bad[0]])] if good and bad else [])
    assert (
        sum(trial.passes is not None for trial in bisection.trials.values())
        <= math.log2(len(RELEASES)) + 6
    )


def test_a_window_gives_both_its_boundaries():
    def test(release):
        return Trial(release=release, passes=not release.startswith("12.4"))

    bisection = Bisection(RELEASES, test)
    assert [next(found.sentences()) for found in bisection.search(["12.0", "12.4", "13.0"])] == [
        "passes up to cuda 12.3.2, fails from 12.4.0",
        "fails up to cuda 12.4.1, passes from 12.5.0",
    ]


@pytest.mark.parametrize(
    ("outcome", "trouble", "passes"),
    [
        ("passed", {}, True),
        ("failed", {}, False),
        ("flaky", {}, False),
        ("skipped", {}, None),
        ("passed", {"reason": "SIGSEGV at exit"}, None),
    ],
)
def test_what_a_trial_shows(outcome, trouble, passes):
    assert Trial.of("12.4", column("12.4", case("t", outcome), **trouble)).passes is passes
