from uuid import UUID

import pytest

from app.cli.datasets import finish_jobs
from app.kit.errors import MemshelfError
from app.runtime import Caller
from tests.support.service import Client


async def test_a_command_quotes_a_failure_of_the_datasets_that_it_waited_for(api: Client) -> None:
    failures = [("ana", "episode.summarise"), ("ana", "webhook.deliver"), ("bo", "episode.extract")]
    for dataset, kind in failures:
        await api.thread(dataset=dataset)
        await api.service.sql(
            "INSERT INTO jobs (dataset_id, id, project_id, kind, lane, status, attempts, "
            "max_attempts, deferrals, created_at, last_error) "
            "SELECT id, gen_random_uuid(), project_id, :kind, '', 'failed', 1, 1, 0, now(), :error "
            "FROM datasets WHERE project_id = :project AND name = :dataset RETURNING id",
            kind=kind,
            error=f"{kind} of {dataset}",
            project=UUID(api.project_id),
            dataset=dataset,
        )

    with pytest.raises(MemshelfError, match=r"^1 .* the last with episode.summarise of ana\."):
        await finish_jobs(api.service.runtime, Caller(UUID(api.project_id), "api"), ["ana"])
