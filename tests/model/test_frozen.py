from dataclasses import FrozenInstanceError, field, replace

import pytest

from orchestrator.support.frozen import frozen


@frozen
class Point:
    x: int
    y: int = 0
    tags: tuple = field(default_factory=tuple)


@frozen
class Place(Point):
    name: str = ""


def test_equal_values_are_one_key():
    assert {Point(x=1), Point(x=1, y=0, tags=()), Point(x=2)} == {Point(x=1), Point(x=2)}


def test_a_subclass_has_more_fields_and_equals_no_parent():
    assert repr(Place(x=1, name="a")) == "Place(x=1, y=0, tags=(), name='a')"
    assert Place(x=1) != Point(x=1)


def test_replace_makes_a_new_value():
    assert replace(Point(x=1), y=2) == Point(x=1, y=2)


@pytest.mark.parametrize("make", [lambda: Point(), lambda: Point(1), lambda: Point(x=1, z=2)])
def test_fields_are_given_by_name_and_checked(make):
    with pytest.raises(TypeError):
        make()


def test_a_field_cannot_change():
    with pytest.raises(FrozenInstanceError):
        Point(x=1).x = 2
