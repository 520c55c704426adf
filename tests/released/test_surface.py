"""A program written against a release keeps working: all that it could use is still there."""

import pytest

from tests.harness.server import Server
from tests.released import surface
from tests.released.compatibility import breaks
from tests.released.editions import RELEASES, TODAY, name_of
from tests.released.record import surface_of


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    with Server(f"sqlite:///{tmp_path_factory.mktemp('released')}/pfws.db") as server:
        return surface_of(TODAY, server.http)


def test_a_release_is_recorded():
    assert RELEASES


@pytest.mark.parametrize("release", RELEASES, ids=name_of)
def test_nothing_released_is_broken(release, today):
    found = breaks(surface.load((release / "surface.txt").read_text()), today)
    assert not found, "\n".join(found)
