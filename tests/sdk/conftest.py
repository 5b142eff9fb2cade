import os
import socket
from types import SimpleNamespace

import pytest
from memshelf_client import AsyncMemshelf

from benchmarks.provider import listening
from tests.sdk.building import SDK, built_typescript
from tests.sdk.chat_models import ChatModels

# No framework may report to its maker, here or in a program that a test starts.
os.environ |= {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
}


@pytest.fixture(scope="session")
async def _chat_models():
    models = ChatModels()
    async with listening(models.app) as models.url:
        yield models


@pytest.fixture
def chat(_chat_models):
    _chat_models.requests.clear()
    return _chat_models


@pytest.fixture
def environment(api, chat):
    return os.environ | {
        "MEMSHELF_BASE_URL": api.service.url,
        "MEMSHELF_API_KEY": api.key,
        "OPENAI_BASE_URL": f"{chat.url}/v1",
        "ANTHROPIC_BASE_URL": chat.url,
        "GOOGLE_GEMINI_BASE_URL": chat.url,
        **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"), "none"),
        "OTEL_SDK_DISABLED": "true",
        "CHAT_MODEL": "m",
        "PYTHONPATH": str(SDK / "python"),
    }


@pytest.fixture(scope="session")
def typescript(tmp_path_factory):
    return built_typescript(tmp_path_factory)


@pytest.fixture
async def memory(api):
    async with AsyncMemshelf(api.key, api.service.url) as client:
        yield client


@pytest.fixture(params=["refusing", "silent"])
def outage(request):
    """The address of a server that is down or hangs, and options that collect what is reported."""
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if request.param == "silent":
            server.listen()
        stages = []
        yield SimpleNamespace(
            url=f"http://127.0.0.1:{server.getsockname()[1]}",
            options={"timeout": 0.1, "on_error": lambda stage, _: stages.append(stage)},
            stages=stages,
        )
