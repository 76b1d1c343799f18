"""The Twitter URL corpus. Where its test file comes with others, that is the test split."""

import re
from pathlib import Path

from paralab.data.builder import EMPTY, Builder
from paralab.data.corpora.rows import verdict
from paralab.data.dataset import Dataset
from paralab.data.files.file import File, find, read_lines
from paralab.errors import ParalabError

_FILES = r"twitter_url_corpus_\w+\.txt|(train|dev|test)\.tsv"
_VOTES = re.compile(r"\((\d), ?6\)")
_ENOUGH_VOTES = 4


def build_twitter(
    raw: Path | None = None, seed: int = 0, max_clusters: int | None = None
) -> Dataset:
    if raw is None:
        raise ParalabError(
            "The Twitter URL corpus cannot be downloaded: its authors, Lan, Qiu, He and Xu, give "
            "it on request at https://languagenet.github.io/. Then pass it with --raw PATH."
        )
    files = find(raw, "Twitter_URL_Corpus_train.txt or train.tsv", _FILES)
    builder = Builder("twitter", seed, max_clusters)
    for file in files:
        _read(file, builder, is_test=len(files) > 1 and "test" in file.name)
    return builder.build()


def _read(file: File, builder: Builder, is_test: bool) -> None:
    """Two sentences, and then votes or a label. Quotes are text, and some rows have spare tabs."""
    for number, line in enumerate(builder.reading(file, read_lines(file), not is_test), start=1):
        fields = [" ".join(field.split()) for field in line.split("\t") if field.strip()]
        label = fields[2] if len(fields) > 2 else ""
        votes = _VOTES.fullmatch(label)
        is_paraphrase = int(votes[1]) >= _ENOUGH_VOTES if votes else verdict(label)
        if not fields:
            builder.drop(EMPTY)
        elif is_paraphrase is None:
            if number > 1 or label.lower() != "label":
                builder.drop("rows without two sentences and a label", f"{file}, line {number}")
        elif is_paraphrase:
            builder.add(fields[:2], builder.published_test if is_test else None)
        elif is_test:
            builder.drop("test pairs that are not paraphrases")
        else:
            builder.add_unrelated(fields[:2])
