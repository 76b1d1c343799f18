"""A sentence a line, alone or beside its translations. The marks go to a file of their own."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

from paralab.augmentation.formats.document import Document, Versions, line_end
from paralab.data.files.file import File, read_lines
from paralab.errors import ParalabError


@dataclass
class Lines(Document):
    def __post_init__(self) -> None:
        self.outputs.append(Path(f"{self.outputs[0]}.origins"))

    def texts(self) -> Iterator[str]:
        return (lines[0] for lines in self._aligned())

    def check(self, rows: int) -> None:
        if len(self.inputs) > 1:
            for path in self.inputs:
                _require_plain_ends(path)
        elif all("\t" in text.strip() for text in islice(filter(str.strip, self.texts()), 20)):
            raise ParalabError(
                f"{self.inputs[0]} has tabs between columns. Name one with --column."
            )

    def write(self, versions: Versions, paths: Sequence[Path]) -> None:
        with ExitStack() as stack:
            styles = [(File(own).encoding(), line_end(own)) for own in self.inputs] + [
                ("utf-8", "\n")
            ]
            files = [
                stack.enter_context(path.open("w", encoding=encoding, newline=end))
                for path, (encoding, end) in zip(paths, styles, strict=True)
            ]
            for (original, *others), own in zip(self._aligned(), versions, strict=True):
                for version in own:
                    text = original if version.text is None else " ".join(version.text.split())
                    lines = [text, *others, "\t".join(version.marks)]
                    for file, line in zip(files, lines, strict=True):
                        file.write(f"{line}\n")

    def _aligned(self) -> Iterator[tuple[str, ...]]:
        """Blank lines past the end of another file do not count."""
        for number, lines in enumerate(zip_longest(*map(read_lines, self.inputs)), start=1):
            if None not in lines:
                yield lines
            elif longer := [
                p for p, own in zip(self.inputs, lines, strict=True) if own and own.strip()
            ]:
                raise ParalabError(
                    f"The files are not aligned: {longer[0]} has a line {number:,}, and "
                    f"{self.inputs[lines.index(None)]} has none. Give each a line for every item."
                )


def _require_plain_ends(path: Path) -> None:
    """Among line feeds, a lone carriage return may be a line's end or a part of it."""
    ends = {own[-1]: n for n, own in enumerate(read_lines(path, keep_ends=True), start=1) if own}
    if ends.keys() >= {"\r", "\n"}:
        line_number = ends["\r"]
        raise ParalabError(
            f"{path}, line {line_number:,} has a lone carriage return, which could put the files "
            "out of step. Remove it."
        )
