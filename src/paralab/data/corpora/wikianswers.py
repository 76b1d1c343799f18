"""WikiAnswers: Paralex's pairs, the dump of clusters, or SEPARATOR's splits."""

from pathlib import Path

from paralab.data.builder import EMPTY, TOO_WIDE, Builder
from paralab.data.corpora import separator
from paralab.data.corpora.rows import usable_rows
from paralab.data.dataset import Dataset
from paralab.data.files.download import download
from paralab.data.files.file import File, find, read_lines
from paralab.data.files.table import JSON_SUFFIXES, read_table
from paralab.errors import ParalabError

URL = "https://knowitall.cs.washington.edu/paralex/wikianswers-paraphrases-1.0.tar.gz"

_WANTED = "Paralex's word_alignments.txt and questions.txt, or the clusters' part-00000"
_PAIRS, _QUESTIONS = "word_alignments.txt", "questions.txt"
_FILES = r"word_alignments\.txt|questions\.txt|part-\d+|.*\.jsonl"


def build_wikianswers(
    raw: Path | None = None, seed: int = 0, max_clusters: int | None = None
) -> Dataset:
    files = find(raw or download(URL), _WANTED, _FILES)
    if separator.are_splits(files):
        return separator.build("wikianswers", files, max_clusters)
    builder = Builder("wikianswers", seed, max_clusters)
    by_name = {file.name: file for file in files}
    if _PAIRS in by_name:
        if _QUESTIONS not in by_name:
            raise ParalabError(
                f"{by_name[_PAIRS]} holds only lemmas. Give --raw the folder or archive that "
                f"also holds {_QUESTIONS}."
            )
        _read_paralex(by_name[_PAIRS], by_name[_QUESTIONS], builder)
        return builder.build()
    for file in sorted(files, key=lambda file: file.name == _QUESTIONS):
        if file.name == _QUESTIONS:
            for line in builder.reading(file, read_lines(file)):
                builder.add_sentence(_tidy(line.split("\t")[0]))
        elif file.suffix in JSON_SUFFIXES:
            for row in usable_rows(read_table(file, bool), builder):
                builder.add(row.texts("set"))
        else:
            _read_dump(file, builder)
    return builder.build()


def _read_dump(file: File, builder: Builder) -> None:
    """A cluster a line. Its questions begin "q:", and its answers "a:"."""
    for line in builder.reading(file, read_lines(file)):
        if line.strip():
            builder.add([_tidy(field[2:]) for field in line.split("\t") if field.startswith("q:")])
        else:
            builder.drop(EMPTY)


def _read_paralex(pairs: File, questions: File, builder: Builder) -> None:
    """The pairs are of lemmas. Of the questions that share theirs, the first in order stands in."""
    natural: dict[str, str] = {}
    for line in builder.reading(questions, read_lines(questions)):
        if len(fields := line.split("\t")) >= 4:
            question, lemmas = _tidy(fields[0]), fields[3].strip()
            natural[lemmas] = min(question, natural.get(lemmas, question))
    for number, line in enumerate(builder.reading(pairs, read_lines(pairs)), start=1):
        fields = [field.strip() for field in line.split("\t")]
        if not any(fields):
            builder.drop(EMPTY)
        elif not 2 <= len(fields) <= 3:
            builder.drop(TOO_WIDE, f"{pairs}, line {number}")
        elif fields[0] in natural and fields[1] in natural:
            builder.add([natural[fields[0]], natural[fields[1]]])
        else:
            builder.drop(f"pairs whose lemmas are not in {_QUESTIONS}", f"{pairs}, line {number}")


def _tidy(question: str) -> str:
    return " ".join(question.split()).replace(" ?", "?")
