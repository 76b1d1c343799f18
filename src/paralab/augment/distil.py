"""Sentences and a model's checked paraphrases of them, as a dataset to train another on."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from paralab import methods
from paralab.augment.augment import digests_of
from paralab.augment.journal import Journal
from paralab.augment.rewording import Rewording
from paralab.data.builder import Builder
from paralab.data.dataset import Dataset
from paralab.data.files.columns import Column
from paralab.errors import ParalabError
from paralab.inference.paraphraser import Paraphraser
from paralab.io import is_free
from paralab.text.markdown import SUFFIXES, blocks
from paralab.text.marks import Marked
from paralab.text.paragraph import MAX_CHARACTERS, Paragraph
from paralab.text.words import strict_key

SAVED_TOGETHER = 32
FEWEST = 3  # one for each split
NAME = "distilled"


def distil(column: Column, out: Path, how: Rewording) -> Dataset:
    """The dataset appears once it is whole. After a stop, the same call goes on."""
    if not is_free(out):
        raise ParalabError(f"{out} exists, and is never overwritten. Name a new folder.")
    digests, builder = digests_of([column.path]), Builder(NAME, how.seed)
    sentences = list({strict_key(s): s for s in _sentences(column, builder) if s}.values())
    if len(sentences) < FEWEST:
        raise ParalabError(
            f"{column.path} has {len(sentences)} distinct sentence(s), but train, valid and test "
            "need one each. Give a larger file."
        )
    out, reasons = out.resolve(), Counter[str]()
    with Journal.open(out) as journal:
        place = {"column": column.name, "sheet": column.sheet, "header": column.header}
        journal.require({"input": digests, **how.request, **place}, out)
        model = methods.load(how.model, how.overrides)
        with tqdm(desc="distilling", total=len(sentences), unit=" sentences") as bar:
            for start in range(0, len(sentences), SAVED_TOGETHER):
                batch = sentences[start : start + SAVED_TOGETHER]
                for cluster, why in journal.batch(start, partial(_clusters, model, batch, how)):
                    if cluster[1:]:
                        builder.add(cluster)
                    else:
                        builder.drop("sentences with no paraphrase")
                        reasons[why] += 1
                bar.update(len(batch))
        if len(sentences) - reasons.total() >= FEWEST:
            dataset = _labelled(_originals_first(builder.build(), sentences), how)
            dataset.save(out)
            return dataset
    [(why, _)] = reasons.most_common(1)
    raise ParalabError(f"Fewer than {FEWEST} sentences got a paraphrase, mostly because {why}.")


def _originals_first(dataset: Dataset, sentences: Sequence[str]) -> Dataset:
    """A held-out cluster's first sentence is the input, which should be the user's own."""
    own = set(map(strict_key, sentences))
    valid, test = (
        [sorted(cluster, key=lambda text: strict_key(text) not in own) for cluster in split]
        for split in (dataset.valid, dataset.test)
    )
    return replace(dataset, valid=valid, test=test)


def _labelled(dataset: Dataset, how: Rewording) -> Dataset:
    # A folder's path, or a server's address, is nothing for a dataset's readers.
    teacher = re.split(r"[#/\\]", how.model.rstrip("/\\"))[-1]
    note = f"the paraphrases are model-written, by {teacher} under the preset {how.preset}"
    return replace(dataset, synthetic=True, notes=[*dataset.notes, note])


def _sentences(column: Column, builder: Builder) -> Iterator[str]:
    """Models learn a sentence at a time, and without Markdown's marks."""
    texts = [texts[0] for texts in builder.reading(column.file, column.read())]
    if column.is_lines and column.file.suffix in SUFFIXES:
        texts = [text for _, text in blocks(texts)]
    for text in texts:
        if len(text) > MAX_CHARACTERS:
            builder.drop(f"texts of over {MAX_CHARACTERS:,} characters")
            continue
        # JSON can spell half a character, which no tokenizer takes.
        sentences = Paragraph(text.encode("utf-8", "replace").decode()).sentences
        if not sentences:
            builder.drop("headings, tables and code")
        yield from (" ".join(Marked(sentence).text.split()) for sentence in sentences)


def _clusters(model: Paraphraser, texts: Sequence[str], how: Rewording) -> list[Any]:
    """Each with the reason for any shortfall."""
    answers = model.answers(texts, how.n, how.seed, **how.options)
    return [([a.source, *(p.text for p in a.paraphrases)], a.shortfall) for a in answers]
