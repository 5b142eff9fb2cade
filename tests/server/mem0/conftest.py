import pytest

from app.server.mem0 import searching
from tests.support.mem0 import Mem0


@pytest.fixture(autouse=True)
def _patient_search(monkeypatch):
    """On a busy machine a new memory's vector can take longer than a search usually waits."""
    monkeypatch.setattr(searching, "_INDEX_WAIT_SECONDS", 8)


@pytest.fixture
def mem0(api):
    return Mem0(api)


@pytest.fixture
async def bare(bare_service):
    """With no embedder."""
    return Mem0(await bare_service.project())
