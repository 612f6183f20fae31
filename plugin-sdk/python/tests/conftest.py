import pytest

from peapod._controller import registry


@pytest.fixture(autouse=True)
def _no_controllers():
    registry.controllers.clear()
    registry.crds.clear()
