from dataclasses import dataclass
from uuid import UUID, uuid4

import numpy as np
import pytest
from sqlalchemy import delete, select, update

from app.database.engine import Database
from app.database.models import Dataset, Entity, Project, Revision
from app.kit import clock
from app.kit.slots import current_tenant
from app.search import cache as cache_module
from app.search.cache import CorpusCache
from app.search.specs import CorpusSpec, next_revision, own_vector

SPEC = CorpusSpec(Entity, "facts", own_vector(Entity), numbers={}, labels={"name": Entity.name})
MODEL = "first model"


@dataclass
class Names:
    """A dataset whose entities are written as the service does it, under a new revision."""

    db: Database
    id: UUID

    async def add(self, *names, **columns):
        async with self.db.write() as session:
            columns |= {"dataset_id": self.id, "type": "THING", "last_mentioned_at": clock.now()}
            revision = await next_revision(session, self.id, SPEC)
            session.add_all(Entity(name=name, revision=revision, **columns) for name in names)

    async def rename(self, old, new):
        async with self.db.write() as session:
            revision = await next_revision(session, self.id, SPEC)
            chosen = update(Entity).filter_by(dataset_id=self.id, name=old)
            await session.execute(chosen.values(name=new, revision=revision))

    async def erase(self, name):
        async with self.db.write() as session:
            await session.execute(delete(Entity).filter_by(dataset_id=self.id, name=name))
            await next_revision(session, self.id, SPEC, erasing=True)

    async def corpus(self, cache):
        return await (await cache.searcher(self.id)).scan(SPEC, lambda corpus: corpus)


def names_in(corpus):
    return sorted(corpus.label("name", row) for row in np.flatnonzero(corpus.alive))


@pytest.fixture
def db(bare_service):
    return bare_service.runtime.db


@pytest.fixture
def cache(db):
    return CorpusCache(db, MODEL, 2**20)


@pytest.fixture
def dataset(db):
    async def create(*names):
        async with db.write() as session:
            project = await session.scalar(select(Project.id).limit(1))
            session.add(row := Dataset(project_id=project, name=uuid4().hex))
        created = Names(db, row.id)
        await created.add(*names)
        return created

    return create


async def test_it_catches_up_by_reading_only_what_changed(cache, dataset):
    birds, _ = await dataset("heron", "owl"), await dataset("otter")
    before = await birds.corpus(cache)
    assert names_in(before) == ["heron", "owl"]
    await birds.add("wren")
    await birds.rename("owl", "barn owl")
    after = await birds.corpus(cache)
    assert after is before
    assert names_in(after) == ["barn owl", "heron", "wren"]
    assert len(after) == 4


@pytest.mark.parametrize("count", [6, 7])
async def test_rows_of_one_revision_are_loaded_once_across_pages(
    cache, dataset, monkeypatch, count
):
    monkeypatch.setattr(cache_module, "_PAGE", 3)
    names = [f"bird {number}" for number in range(count)]
    corpus = await (await dataset(*names)).corpus(cache)
    assert (names_in(corpus), len(corpus)) == (names, count)


async def test_an_erasure_and_an_append_are_taken_in_place(cache, dataset):
    birds = await dataset("heron", "owl")
    before = await birds.corpus(cache)
    await birds.erase("owl")
    await birds.add("wren")
    assert await birds.corpus(cache) is before
    assert names_in(before) == sorted(before.living_labels("name")) == ["heron", "wren"]
    assert len(before) == 3


async def test_a_row_is_loaded_again_only_after_a_change_and_never_after_its_erasure(
    db, cache, dataset
):
    birds, loaded = await dataset("heron", "owl"), []
    ids = list((await birds.corpus(cache)).ids)

    async def load(missing):
        rows = await db.fetch(select(Entity.id, Entity.name).where(Entity.id.in_(missing)))
        loaded.append(sorted(name for _, name in rows))
        return dict(rows)

    async def names():
        return sorted((await (await cache.searcher(birds.id)).rows(SPEC, ids, load, len)).values())

    assert await names() == await names() == ["heron", "owl"]
    await birds.rename("owl", "barn owl")
    assert await names() == ["barn owl", "heron"]
    await birds.erase("heron")
    assert await names() == ["barn owl"]
    assert loaded == [["heron", "owl"], ["barn owl"], ["barn owl"]]


async def test_a_revision_that_went_back_reloads_the_corpus(db, cache, dataset):
    birds = await dataset("heron")
    await birds.add("owl")
    early = await cache.searcher(birds.id)
    await birds.add("wren")
    before = await birds.corpus(cache)
    assert await early.scan(SPEC, lambda corpus: corpus) is before
    async with db.write() as session:
        await session.execute(
            delete(Entity).filter_by(dataset_id=birds.id).where(Entity.revision > 1)
        )
        await session.execute(update(Revision).filter_by(dataset_id=birds.id).values(latest=1))
    await birds.add("swift")
    assert names_in(await birds.corpus(cache)) == ["heron", "swift"]


async def test_only_the_configured_model_s_vectors_are_loaded(cache, dataset):
    birds = await dataset()
    await birds.add("heron", embedding=[0.6, 0.8], embedding_model=MODEL)
    await birds.add("owl", embedding=[1, 0], embedding_model="second model")
    found = (await birds.corpus(cache)).similarities(np.array([1, 0], np.float32))
    assert found == pytest.approx([0.6, np.nan], abs=0.005, nan_ok=True)


async def test_the_corpus_used_longest_ago_is_evicted(db, cache, dataset):
    a, b, c = [await dataset("heron") for _ in range(3)]
    small = CorpusCache(db, MODEL, int(2.5 * (await a.corpus(cache)).size_in_bytes))
    of_a, of_b = await a.corpus(small), await b.corpus(small)
    assert await a.corpus(small) is of_a
    of_c = await c.corpus(small)
    assert await a.corpus(small) is of_a
    assert await c.corpus(small) is of_c
    again = await b.corpus(small)
    assert again is not of_b
    assert names_in(again) == ["heron"]


async def test_a_dataset_larger_than_the_cache_stays_beside_small_ones(db, cache, dataset):
    large, small = await dataset(*(f"bird {n}" for n in range(400))), await dataset("otter")
    tight = CorpusCache(db, MODEL, (await large.corpus(cache)).size_in_bytes // 4)
    of_large, of_small = await large.corpus(tight), await small.corpus(tight)
    assert await large.corpus(tight) is of_large
    assert await small.corpus(tight) is of_small


async def test_a_project_with_many_datasets_evicts_its_own(db, cache, dataset):
    quiet, *many = [await dataset("heron") for _ in range(9)]
    tight = CorpusCache(db, MODEL, int(4.5 * (await quiet.corpus(cache)).size_in_bytes))
    current_tenant.set("quiet")
    kept = await quiet.corpus(tight)
    current_tenant.set("busy")
    loaded = [await each.corpus(tight) for each in many]
    assert await many[0].corpus(tight) is not loaded[0]
    assert await quiet.corpus(tight) is kept
