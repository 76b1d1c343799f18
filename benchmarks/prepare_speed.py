"""The time and peak memory of `paralab prepare custom` on generated pairs.

python benchmarks/prepare_speed.py [PAIRS]

With "distinct", no sentence recurs, which needs the most memory. With "chained", sentences come
in clusters of eight, and one pair in ten is wrong, which joins nearly all into one.
"""

import os
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory


def sentence(number: int) -> str:
    return f"What is the usual way to look after item {number} in a cold house?"


def write_pairs(path: Path, count: int, chained: bool) -> None:
    rng = random.Random(0)
    with path.open("w", encoding="utf-8") as file:
        file.write("sentence1\tsentence2\n")
        for row in range(count):
            first, second = 2 * row, 2 * row + 1
            if chained:
                first = rng.randrange(count)
                second = rng.randrange(count) if row % 10 == 0 else first ^ rng.randrange(1, 8)
            file.write(f"{sentence(first)}\t{sentence(second)}\n")


if __name__ == "__main__":
    for kind in ("distinct", "chained"):
        with TemporaryDirectory() as folder:
            raw, out = Path(folder, "pairs.tsv"), Path(folder, "out")
            write_pairs(raw, int(sys.argv[1]) if sys.argv[1:] else 2_300_000, kind == "chained")
            start = time.monotonic()
            command = [sys.executable, "-m", "paralab", "prepare", "custom", "--raw", str(raw)]
            _, status, usage = os.wait4(subprocess.Popen([*command, "--out", str(out)]).pid, 0)
            if status:
                sys.exit(1)
            seconds, gigabytes = time.monotonic() - start, usage.ru_maxrss * 1024 / 1e9
            print(f"{kind}: {seconds:.0f} s, {gigabytes:.1f} GB")
