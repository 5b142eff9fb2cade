import pytest

from tests.support.mem0 import Mem0


@pytest.fixture
def mem0(api):
    return Mem0(api)


@pytest.fixture
async def bare(bare_service):
    """With no embedder."""
    return Mem0(await bare_service.project())
