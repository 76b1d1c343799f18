"""A journal beside an output keeps the finished batches, so that a stopped command can go on."""

import json
import logging
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

from paralab.errors import ParalabError

log = logging.getLogger(__name__)

_APPLICATION = 0x50415241  # "PARA", which tells a journal from another program's database


class Journal:
    """The work so far, in SQLite, which survives a kill, locks out others and keeps memory flat."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    @classmethod
    @contextmanager
    def open(cls, out: Path, keep: bool = False) -> Iterator[Self]:
        """It goes on success, unless told to `keep`, and on a failure before any work is done."""
        path = Path(f"{out}.progress")
        path.parent.mkdir(parents=True, exist_ok=True)
        with _explained(path), closing(sqlite3.connect(path, 0, isolation_level=None)) as database:
            journal = cls(database)
            journal._lock()
            try:
                yield journal
            except BaseException:
                if journal._batches():
                    log.info("%s has the work so far, for the command that began it.", path)
                else:
                    database.close()
                    path.unlink()
                raise
        if not keep:
            path.unlink()

    def require(self, request: dict[str, Any], out: Path) -> None:
        """Any work so far must have been done for this very request."""
        if not self._batches():
            self._database.execute("REPLACE INTO work VALUES (-1, ?)", [json.dumps(request)])
        before = self._read(-1)
        if differences := [
            f"the {name} has changed"
            if name in ("input", "model")
            else f"{name} was {json.dumps(before.get(name))} and is now {json.dumps(value)}"
            for name, value in request.items()
            if before.get(name) != value
        ]:
            raise ParalabError(
                f"The work on {out} was stopped, and {'; '.join(differences)}. Repeat "
                f"its command, or remove {out}.progress to start anew."
            )
        if self._batches():
            log.info("Going on with the stopped work on %s", out)

    def batch(self, number: int, make: Callable[[], Any]) -> Any:
        """What `make` gave for this batch, now or before a stop."""
        if self._read(number) is None:
            self._database.execute("INSERT INTO work VALUES (?, ?)", [number, json.dumps(make())])
        return self._read(number)

    def is_new(self, key: str) -> bool:
        """True the first time that this process asks."""
        return bool(self._database.execute("INSERT OR IGNORE INTO seen VALUES (?)", [key]).rowcount)

    def __contains__(self, key: object) -> bool:
        return bool(self._database.execute("SELECT 1 FROM seen WHERE key = ?", [key]).fetchone())

    def _lock(self) -> None:
        run = self._database.execute
        run("PRAGMA locking_mode = EXCLUSIVE")
        run("BEGIN EXCLUSIVE")
        [application], [tables] = (
            run(query).fetchone()
            for query in ("PRAGMA application_id", "SELECT count(*) FROM sqlite_master")
        )
        if tables and application != _APPLICATION:
            raise sqlite3.DatabaseError("it is not paralab's")
        run(f"PRAGMA application_id = {_APPLICATION}")
        run("CREATE TABLE IF NOT EXISTS work (number INTEGER PRIMARY KEY, json TEXT)")
        run("CREATE TEMP TABLE seen (key TEXT PRIMARY KEY) WITHOUT ROWID")
        run("COMMIT")

    def _batches(self) -> int:
        return self._database.execute("SELECT count(*) FROM work WHERE number >= 0").fetchone()[0]

    def _read(self, number: int) -> Any:
        found = self._database.execute(
            "SELECT json FROM work WHERE number = ?", [number]
        ).fetchone()
        return found and json.loads(found[0])


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        if "locked" in str(error):
            raise ParalabError(f"Another command is using {path}. Wait for it.") from error
        raise ParalabError(
            f"Cannot keep the progress in {path}: {error}. Check the disk and the folder, or "
            "name another --out."
        ) from error
