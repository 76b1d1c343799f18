import bz2
import gzip
import lzma
import os
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from paralab.data.files.file import read_lines
from paralab.errors import ParalabError

TEXT = "Where’s the café?\n\n  It costs €5 \n"


@pytest.mark.parametrize("gzipped", [False, True])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        ("", "utf-8"),
        ("\ufeff", "utf-8"),
        ("\ufeff", "utf-16-le"),
        ("\ufeff", "utf-16-be"),
        ("", "cp1252"),
    ],
)
def test_reads_the_same_however_saved(
    tmp_path: Path, mark: str, encoding: str, end: str, gzipped: bool
) -> None:
    content = (mark + TEXT.replace("\n", end)).encode(encoding)
    path = tmp_path / "text"
    path.write_bytes(gzip.compress(content) if gzipped else content)
    assert list(read_lines(path)) == ["Where’s the café?", "", "  It costs €5 "]


def test_splits_only_at_line_ends(tmp_path: Path) -> None:
    line = "a\u2028b\x85c\x0cd\x1ee"
    (path := tmp_path / "text").write_text(line, encoding="utf-8")
    assert list(read_lines(path)) == [line]


@pytest.mark.parametrize("compress", [bz2.compress, lambda x: bz2.compress(x, 6), lzma.compress])
def test_other_compressions_are_read(tmp_path: Path, compress) -> None:
    (path := tmp_path / "text").write_bytes(compress(b"a\nb\n"))
    assert list(read_lines(path)) == ["a", "b"]


def test_windows_text_far_into_a_file_is_read(tmp_path: Path) -> None:
    (path := tmp_path / "text").write_bytes(b"plain\n" * 20_000 + b"caf\xe9\n" * 2)
    assert list(read_lines(path))[-1] == "café"


@given(
    st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r\n\ufeff"), min_size=1)
)
@example("Ã©")
@example("+AGE- ~{a~}")
def test_valid_utf8_is_never_taken_for_anything_else(tmp_path_factory, line):
    (path := tmp_path_factory.getbasetemp() / "line").write_bytes(line.encode())
    assert list(read_lines(path)) == [line]


def test_a_pipe_is_read_as_its_lines_arrive() -> None:
    read_end, write_end = os.pipe()
    with os.fdopen(read_end, "rb"), os.fdopen(write_end, "wb", buffering=0) as writer:
        lines = read_lines(f"/dev/fd/{read_end}")
        writer.write(b"first\n")
        assert next(lines) == "first"
        writer.write("café\n".encode())
        writer.close()
        assert list(lines) == ["café"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"PK\x03\x04\x14\x00\x00", "not a text file"),
        (gzip.compress(TEXT.encode(), mtime=0)[:-12], "cut short"),
        (b"\x1f\x8b is not gzip", "damaged"),
        (b"\x81\x8d\n", "Save it as UTF-8"),
        (TEXT.encode("utf-16")[:-1], "Save it as UTF-8"),
    ],
)
def test_errors_name_file_and_cause(tmp_path: Path, content: bytes | None, cause: str) -> None:
    path = tmp_path / "input.txt"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(ParalabError, match=rf"input\.txt.*{cause}"):
        list(read_lines(path))
