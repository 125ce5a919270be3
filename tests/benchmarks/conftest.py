import gc

import pytest


@pytest.fixture(autouse=True)
def no_cycle_collection():
    """The official evaluators build whole databases, which the collector would sweep repeatedly."""
    gc.disable()
    yield
    gc.enable()
