"""Wall-clock seconds of a run and of its parts, added up over its restarts."""

import json
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from paralab.atomic import write_text
from paralab.training.distributed import is_main_process


class Stopwatch:
    def __init__(self, path: Path) -> None:
        self._path, self._started = path, {"total": time.monotonic()}
        self._ended = Counter[str]()
        with suppress(FileNotFoundError):
            self._ended.update(json.loads(path.read_bytes()))

    @contextmanager
    def timing(self, part: str) -> Iterator[None]:
        self._started[part] = time.monotonic()
        yield
        self._ended[part] += round(time.monotonic() - self._started.pop(part))
        self.save()

    def read(self) -> dict[str, int]:
        seconds = self._ended.copy()
        seconds.update({part: round(time.monotonic() - at) for part, at in self._started.items()})
        return dict(seconds)

    def save(self) -> None:
        if is_main_process():
            write_text(self._path, json.dumps(self.read()))
