import pytest


@pytest.fixture
async def plain(bare_service):
    """A project that only stores."""
    return await bare_service.project(episodic={"enabled": False})
