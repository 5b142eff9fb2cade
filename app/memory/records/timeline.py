"""Places a put among a record's versions, so that the order of arrival makes no difference."""

from bisect import bisect_right
from collections.abc import Iterable
from datetime import datetime
from operator import attrgetter
from uuid import uuid4

from app.database.models import RecordVersion
from app.kit import clock

# An app may put the same state every minute for years. The latest times are kept.
MAX_REPEATS = 100
_STATE = (
    *("dataset_id", "type", "key", "plain_key", "data", "meta", "profile"),
    *("content", "content_hash", "utc_offset"),
)
_valid_at = attrgetter("valid_at")


class Timeline:
    """The versions of one record, or at least those around the times that are put."""

    def __init__(self, versions: Iterable[RecordVersion], now: datetime) -> None:
        order = attrgetter("valid_at", "tie_break", "received_at", "id")
        self._versions, self._now = sorted(versions, key=order), now
        # The rows to insert, and the stored ones that an added one has taken the place of.
        self.added: list[RecordVersion] = []
        self.merged: list[RecordVersion] = []

    def at(self, moment: datetime) -> RecordVersion | None:
        place = bisect_right(self._versions, moment, key=_valid_at)
        return self._versions[place - 1] if place else None

    def put(self, state: RecordVersion, moment: datetime) -> bool:
        """Whether the record was in another state at that time."""
        before = self.at(moment)
        if before and before.content_hash == state.content_hash:
            _repeat(before, [moment])
            return False
        version = RecordVersion(
            **{name: getattr(state, name) for name in _STATE},
            id=uuid4(),
            valid_at=clock.at_offset(moment, 0),
            tie_break=before.tie_break + 1 if before and before.valid_at == moment else 0,
            repeated_at=[],
            created_at=self._now,
            received_at=self._now,
        )
        self._versions.insert(bisect_right(self._versions, moment, key=_valid_at), version)
        self.added.append(version)
        if before:
            self._resume(before, moment)
        self._merge_next(version)
        return True

    def mend(self) -> None:
        """After versions from elsewhere were added, which may lie between a state's repeats."""
        for version, following in zip(self._versions[:-1], self._versions[1:], strict=True):
            self._resume(version, following.valid_at)

    def _resume(self, version: RecordVersion, end: datetime) -> None:
        """Its state holds again from the first time that it was repeated after it ended."""
        if later := [moment for moment in version.repeated_at if moment >= end]:
            version.repeated_at = [moment for moment in version.repeated_at if moment < end]
        for moment in later:
            if (holder := self.at(moment)) and holder.valid_at != moment:
                self.put(version, moment)

    def _merge_next(self, version: RecordVersion) -> None:
        place = bisect_right(self._versions, version.valid_at, key=_valid_at)
        if place == len(self._versions):
            return
        following = self._versions[place]
        is_same = following.content_hash == version.content_hash
        if is_same and self.at(following.valid_at) is following:
            _repeat(version, [following.valid_at, *following.repeated_at])
            del self._versions[place]
            if following in self.added:
                self.added.remove(following)
            else:
                following.merged_at = self._now
                self.merged.append(following)


def _repeat(version: RecordVersion, moments: list[datetime]) -> None:
    version.repeated_at = sorted({*version.repeated_at, *moments} - {version.valid_at})[
        -MAX_REPEATS:
    ]
