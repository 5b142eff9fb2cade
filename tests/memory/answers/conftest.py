import pytest

from tests.providers.servers import compatible
from tests.support.service import running_service


@pytest.fixture(scope="package")
async def answering_service(new_database, _stand_in):
    """With the real OpenAI SDK talking to the stand-in, and search by words alone."""
    settings = compatible(_stand_in, embedder="none", webhook_networks="127.0.0.1")
    async with running_service(await new_database(), **settings) as running:
        yield running


@pytest.fixture
async def api(answering_service, model):
    client = await answering_service.project()
    yield client
    # Its jobs must not use up the next test's script.
    await answering_service.operator("DELETE", client.dashboard, status=204)
