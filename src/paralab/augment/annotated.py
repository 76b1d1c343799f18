"""Documents whose texts carry slots and intents: Rasa's NLU data, and CoNLL's columns."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TextIO

from paralab.augment.document import Document, Example, Versions, line_end
from paralab.data.files import conll
from paralab.data.files.rasa import UNWRITABLE, RasaFile

Texts = Iterator[list[str | None]]


@dataclass
class Annotated(Document):
    """These formats have no place for our marks, which go into a file of origins."""

    def __post_init__(self) -> None:
        self.outputs.append(Path(f"{self.outputs[0]}.origins"))

    @contextmanager
    def _writing(self, versions: Versions, paths: Sequence[Path]) -> Iterator[tuple[TextIO, Texts]]:
        """The output, and what follows each original: None for itself again, or a new text."""

        def following() -> Texts:
            for own in versions:
                origins.writelines("\t".join(version.marks) + "\n" for version in own)
                yield [version.text and " ".join(version.text.split()) for version in own[1:]]

        with (
            paths[0].open("w", encoding=self.encoding, newline=line_end(self.inputs[0])) as file,
            paths[1].open("w", encoding="utf-8") as origins,
        ):
            yield file, following()


class Rasa(Annotated):
    @cached_property
    def _file(self) -> RasaFile:
        return RasaFile(self.column.file)

    def examples(self) -> Iterator[Example]:
        return (Example(example.text, example.intent) for example in self._file.examples)

    def can_hold(self, text: str) -> bool:
        return super().can_hold(text) and not UNWRITABLE.search(text)

    def check(self, rows: int) -> None:
        self._file.with_added([["a trial"]] * len(self._file.examples))

    def write(self, versions: Versions, paths: Sequence[Path]) -> None:
        with self._writing(versions, paths) as (file, following):
            pairs = zip(self._file.examples, following, strict=True)
            added = [[text or example.text for text in texts] for example, texts in pairs]
            file.write(self._file.with_added(added))


@dataclass(kw_only=True)
class Conll(Annotated):
    layout: conll.Layout

    def examples(self) -> Iterator[Example]:
        sentences = conll.read_sentences(self.column.file, self.layout)
        return (Example(sentence.text, sentence.label) for sentence in sentences if sentence.rows)

    def write(self, versions: Versions, paths: Sequence[Path]) -> None:
        with self._writing(versions, paths) as (file, following):
            for sentence in conll.read_sentences(self.column.file, self.layout):
                lines = own = list(filter(str.strip, sentence.lines))
                for text in next(following) if sentence.rows else ():
                    lines = [*lines, "", *(sentence.reworded(text) if text else own)]
                file.writelines(f"{line}\n" for line in [*lines, *sentence.lines[len(own) :]])
            next(following, None)  # which ends their progress bar
