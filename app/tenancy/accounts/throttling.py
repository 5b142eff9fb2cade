"""Counts in fixed windows, kept in Postgres so that they hold across replicas."""

from datetime import timedelta

from sqlalchemy import and_, case, delete, false, func, or_, update
from sqlalchemy.dialects.postgresql import insert

from app.database.engine import Database
from app.database.models import PasswordGuesses
from app.database.models.accounts import Counted
from app.database.sessions import WriteSession
from app.kit.errors import TooManyRequests
from app.tenancy.accounts.tokens import token_hash

_GUESS_WINDOW = timedelta(minutes=5)
# One address cannot lock an operator out, since it is stopped long before their name is.
_GUESSES_BY_PAIR = 10
_GUESSES_BY_EITHER = 50
_ANY = ""


def counted_once_more(table: type[Counted], window: timedelta) -> dict[str, object]:
    """Values for an UPDATE that counts one event, in a new window if the last one is over."""
    open_still = table.window_start > func.now() - window
    return {
        "window_start": case((open_still, table.window_start), else_=func.now()),
        "window_count": case((open_still, table.window_count + 1), else_=1),
    }


def _name_hash(username: str) -> str:
    """A name signs in with any spaces around it, and those must not buy more guesses."""
    return token_hash(username.strip(" "))


async def count_guess(database: Database, username: str, address: str | None) -> None:
    """Counted before the password is checked, so that a burst cannot slip past the limit."""
    name, place = _name_hash(username), token_hash(address or "")
    for key, limit in (
        ((name, place), _GUESSES_BY_PAIR),
        ((_ANY, place), _GUESSES_BY_EITHER),
        ((name, _ANY), _GUESSES_BY_EITHER),
    ):
        first = insert(PasswordGuesses).values(
            username=key[0], address=key[1], window_start=func.now(), window_count=1
        )
        counting = first.on_conflict_do_update(
            index_elements=["username", "address"],
            set_=counted_once_more(PasswordGuesses, _GUESS_WINDOW),
        ).returning(PasswordGuesses.window_count, PasswordGuesses.window_start, func.now())
        [(count, start, now)] = await database.fetch(counting)
        if count > limit:
            wait = ((start or now) + _GUESS_WINDOW - now).total_seconds()
            raise TooManyRequests("Too many wrong passwords", wait=wait, code="login_throttled")


async def forgive_guess(database: Database, username: str, address: str | None) -> None:
    """The password was right, so it does not count."""
    name, place = _name_hash(username), token_hash(address or "")
    table = PasswordGuesses
    async with database.autocommit() as connection:
        await connection.execute(delete(table).filter_by(username=name, address=place))
        for wider in (
            and_(table.username == _ANY, table.address == place),
            and_(table.username == name, table.address == _ANY),
        ):
            await connection.execute(
                update(table).where(wider).values(window_count=table.window_count - 1)
            )


async def forget_guesses(session: WriteSession, username: str | None = None) -> None:
    """Those of windows that are over, and any against the given name."""
    over = PasswordGuesses.window_start < func.now() - _GUESS_WINDOW
    named = PasswordGuesses.username == _name_hash(username) if username else false()
    await session.execute(delete(PasswordGuesses).where(or_(over, named)))
