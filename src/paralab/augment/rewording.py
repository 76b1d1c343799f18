"""Which paraphrases to add, and how those of a batch of examples are found."""

import random
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import TYPE_CHECKING, Any

from paralab.augment.document import Example
from paralab.config import require
from paralab.inference.paraphraser import MAX_PARAPHRASES, Answer, Options, Paraphrase, Paraphraser
from paralab.inference.settings import Preset
from paralab.io import user_path
from paralab.model_folder import fingerprint
from paralab.text.slots import without_labels
from paralab.text.words import bare, split_words, strict_key

if TYPE_CHECKING:
    from paralab.augment.classes import Classes

BATCH = 64  # examples that share a seed, and are saved together
CHOICES, FEWEST_CHOICES = 3, 12  # for each paraphrase that labels choose, and in all
_PATIENCE = ("requests=", "retries=", "timeout=")  # with a server

# A text's paraphrases with their scores, and why it has none.
Found = tuple[list[tuple[str, float]], str]


@dataclass
class Rewording:
    """The paraphrases to add.

    Args:
        model: A run folder, or any other name that `paralab.load` takes.
        n: The most paraphrases of each text.
        seed: Repeats any sampling.
        sample: Draw each paraphrase apart, by sampling, from a word set of its own.
        balance: Write each original n times.
        preset: How candidates are chosen.
        novelty: From 0, which stays close to the input, to 1. With null, the model's own.
        keep: Phrases that must stay as they are.
        decoding: The model's settings to override, each as NAME=VALUE.
    """

    model: str = "runs/set2seq-common"
    n: int = 10
    seed: int = 0
    sample: bool = True
    balance: bool = True
    preset: Preset = "paper"
    novelty: float | None = None
    keep: list[str] = field(default_factory=list)
    decoding: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        require(1 <= self.n <= MAX_PARAPHRASES, f"n must be from 1 to {MAX_PARAPHRASES}")
        require(all("=" in setting for setting in self.decoding), "decoding must list NAME=VALUE")

    @property
    def originals(self) -> int:
        return self.n if self.balance else 1

    @property
    def options(self) -> Options:
        return {"preset": self.preset, "novelty": self.novelty, "keep": self.keep}

    @property
    def request(self) -> dict[str, Any]:
        """All that bears on the result, and so may not change after a stop."""
        decoding = [setting for setting in self.decoding if not setting.startswith(_PATIENCE)]
        return asdict(self) | {"model": _identity(self.model), "decoding": decoding}

    @property
    def overrides(self) -> dict[str, str]:
        sampling = {"search.strategy": "sample"}
        if self.preset == "paper":  # which would give the likeliest of several samples
            sampling["search.width"] = "1"
        return (sampling if self.sample else {}) | dict(
            setting.split("=", 1) for setting in self.decoding
        )


def reword(
    model: Paraphraser,
    examples: Sequence[Example],
    how: Rewording,
    batch: int,
    classes: "Classes | None" = None,
    known: Container[str] = (),
) -> list[Found]:
    """Each batch has its own seed, so neither a stop nor a second process changes a result.

    With `classes`, no choice is spent on a text whose key is `known`.
    """
    rng = random.Random(f"{how.seed} {batch}")
    # JSON can spell half a character, which no tokenizer takes.
    texts = [text.encode("utf-8", "replace").decode() for text, _ in examples]
    wanted = min(MAX_PARAPHRASES, max(FEWEST_CHOICES, CHOICES * how.n)) if classes else how.n
    copies, n = (how.n, 1) if how.sample and not model.retrieves else (1, wanted)
    draws = [
        list(model.answers(texts, n, rng.getrandbits(32), **how.options)) for _ in range(copies)
    ]

    def chosen(label: str | None, *answers: Answer) -> Found:
        found = [paraphrase for answer in answers for paraphrase in answer.paraphrases]
        reason = answers[0].shortfall or ""
        if classes and found and label is not None:
            found = classes.staying(answers[0].source, label, found)
            reason = "the file has its paraphrases" if found else "its paraphrases left its class"
            new = [paraphrase for paraphrase in found if strict_key(paraphrase.text) not in known]
            found = freshest(answers[0].source, new, how.n)
        return [(p.text, p.score) for p in found[: how.n]], reason

    return list(map(chosen, (label for _, label in examples), *draws))


def freshest(text: str, found: Sequence[Paraphrase], n: int) -> list[Paraphrase]:
    """Each in turn the one whose words the text and those before it have used least.

    That is by the mean, since a count of new words would mostly take the longest.
    """
    left = {paraphrase: _words(paraphrase.text) for paraphrase in found}
    uses, chosen = Counter(_words(text)), list[Paraphrase]()
    while left and len(chosen) < n:
        chosen.append(min(left, key=lambda p: fmean([uses[word] for word in left[p]] or [0])))
        uses.update(left.pop(chosen[-1]))
    return chosen


def _words(text: str) -> set[str]:
    return set(bare(split_words(without_labels(text))))


def _identity(model: str) -> str:
    """A folder's content, wherever it lies, or else the name."""
    folder = user_path(model.removeprefix("hf:"))
    return fingerprint(folder) if folder.is_dir() else model
