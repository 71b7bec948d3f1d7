import pytest

from tests.web.visit import Visit


@pytest.fixture
def visit(world):
    return Visit(world)
