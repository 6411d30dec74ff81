from functools import partial

import pytest

from tests.core.memory import LAYOUTS, Memory


@pytest.fixture
def memory(tmp_path):
    world = Memory(tmp_path)
    world.publish("vul@1.0.0", "vul@1.0.1", "vul@1.1.0", "vul@2.0.0")
    world.affected["vul"] = "<1.0.1"
    return world


@pytest.fixture(params=LAYOUTS)
def fix(request, memory):
    return partial(memory.fix, request.param)
