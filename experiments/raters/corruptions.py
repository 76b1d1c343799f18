"""Sound paraphrases, and the same with one fault put in by rule.

People's ratings hold few small faults, and those are what a small generator makes most.
"""

import gzip
import os
import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from lemminflect import getAllInflections
from ratings import Rating

from paralab.data.sample import build_sample
from paralab.data.wordnet import load_wordnet
from paralab.inference.guard import Guard
from paralab.inference.settings import SELECTOR
from paralab.models.pretrained import Entailment, Pretrained
from paralab.text.english import ARTICLES, forms, in_dictionary, reworded_share
from paralab.text.sentence import Sentence
from paralab.text.words import STOPWORDS, capitalised, is_content, split_words

PREPOSITIONS = ["of", "to", "in", "on", "at", "by", "for", "with", "from", "about"]
NEEDED = [*PREPOSITIONS, *split_words("a an is are was were be do does did it i you have has")]
# Within a group, one word for another changes the meaning.
CONTRASTS = [
    group.split()
    for group in """why when where who how, can should must, before after while, and or but,
    all some most, more less, my your his our their, in from for without, to from, good best,
    is was, do did, does did, are were, will did, can did, always often sometimes""".split(",")  # noqa: SIM905
]
Text = list[str]
Corruption = Callable[[Text, int, random.Random], Text | None]


def sound_pairs(rng: random.Random) -> list[tuple[str, str]]:
    """Two of Tatoeba's translations of one German sentence, and the sample's questions."""
    folder = Path(os.environ["PARALAB_CORPORA"], "translation", "de-en")
    sides = (gzip.decompress((folder / f"tatoeba.{x}.gz").read_bytes()) for x in ("de", "en"))
    clusters = defaultdict(list)
    for german, english in zip(*(side.decode().splitlines() for side in sides), strict=True):
        clusters[german].append(english)
    groups = [c for c in clusters.values() if len(c) > 1] + rng.sample(build_sample().train, 700)
    pairs = [(first, second) for first, second in (rng.sample(group, 2) for group in groups)]
    pairs = [
        (source, output)
        for source, output in pairs
        if (reworded_share(source, output) > 0 or rng.random() < 0.1)
        and not Guard(source).fault(output)
    ]
    # Two translations of one sentence can still differ, as "in the car" and "on the bus" do.
    entails = Entailment(Pretrained.find(SELECTOR))
    for _ in range(2):
        found = zip(pairs, entails(pairs), strict=True)
        pairs = [(second, first) for (first, second), probability in found if probability > 0.9]
    return pairs


class Corrupter:
    def __init__(self, texts: list[str], rng: random.Random) -> None:
        self.rng, self.texts = rng, [Sentence(text).written for text in texts]
        self.known = {word for text in self.texts for word in text}

    def __call__(self, source: str, output: str) -> Iterator[Rating]:
        """The pair with one fault. Now and then also with the same slip on both sides."""
        kinds: list[tuple[str, Corruption]] = [
            *[("meaning", self.near_word)] * 4,
            *[("meaning", self.contrast), ("meaning", self.phrase_lost)] * 2,
            *[("meaning", self.word_lost), ("meaning", self.words_changed_places)],
            *[("either", self.inflection)] * 3,
            *[("either", self.preposition), ("either", self.small_word_lost)] * 2,
            *[("either", self.neighbours_swapped), ("either", self.phrase_added)],
            *[("grammar", self.small_word_added), ("grammar", self.article)],
        ]
        words = Sentence(output).written
        kind, corrupt = self.rng.choice(kinds)
        for place in self.rng.sample(range(len(words)), len(words)):
            made = corrupt(words, place, self.rng) if words[place][0].isalpha() else None
            if not made or (wrong := _joined(made)).lower() in (source.lower(), output.lower()):
                continue
            if kind == "meaning":  # either side may be the one that says less
                yield Rating("rule", *self.rng.sample([source, wrong], 2), 0.0)
            else:
                yield Rating("rule", source, wrong, None, 0.0 if kind == "grammar" else None)
                if kind == "grammar" and self.rng.random() < 0.5:  # mending a slip is no fault
                    yield Rating("rule", wrong, source, 1.0, 1.0)
            return

    def near_word(self, text: Text, i: int, rng: random.Random) -> Text | None:
        """An opposite, a sister or a wider term, in the same form."""
        if not (is_content(text[i]) and (found := sorted(forms(text[i])))):
            return None
        lemma, tag = rng.choice(found)
        senses = load_wordnet().synsets(lemma, {"N": "n", "V": "v", "J": "a", "R": "r"}.get(tag[0]))
        near = {a.name() for s in senses[:2] for word in s.lemmas() for a in word.antonyms()}
        for sense in senses[:1]:
            wider = sense.hypernyms() + sense.attributes()
            sisters = [s for w in wider for s in w.hyponyms() + w.attributes()]
            near |= {s.lemma_names()[0] for s in sisters + sense.hypernyms() * (tag[0] == "N")}
        near -= {name for sense in senses for name in sense.lemma_names()}
        written = {w for word in near for w in getAllInflections(word).get(tag, ())[:1]}
        usual = sorted(written & self.known - STOPWORDS)
        return [*text[:i], rng.choice(usual), *text[i + 1 :]] if usual else None

    def contrast(self, text: Text, i: int, rng: random.Random) -> Text | None:
        word = text[i].lower()
        others = [w for group in CONTRASTS if word in group for w in group if w != word]
        return [*text[:i], rng.choice(others), *text[i + 1 :]] if others else None

    def phrase_lost(self, text: Text, i: int, rng: random.Random) -> Text | None:
        rest = text[i:-1]
        is_phrase = text[i] in [*PREPOSITIONS, "and", "when", "because", "if"] and text[i] != "to"
        if is_phrase and i > 2 and any(map(is_content, rest)) and not text[-1][0].isalnum():
            return text[:i] + text[-1:]
        return None

    def word_lost(self, text: Text, i: int, rng: random.Random) -> Text | None:
        """One that stands before a noun."""
        after = text[i + 1 : i + 2]
        if i > 1 and is_content(text[i].lower()) and after and is_content(after[0]):
            return text[:i] + text[i + 1 :]
        return None

    def words_changed_places(self, text: Text, i: int, rng: random.Random) -> Text | None:
        later = [j for j in range(i + 2, len(text)) if is_content(text[j].lower())]
        if not (i and is_content(text[i].lower()) and later) or {"and", "or"} & set(text):
            return None
        text, j = list(text), rng.choice(later)
        text[i], text[j] = text[j], text[i]
        return text

    def inflection(self, text: Text, i: int, rng: random.Random) -> Text | None:
        word = text[i].lower()
        if not (found := sorted(forms(word))) or text[i].istitle() and i:
            return None
        lemma, tag = rng.choice(found)
        kin = {w for t, ws in getAllInflections(lemma).items() if t[0] == tag[0] for w in ws}
        others = sorted(kin & self.known - {word})
        return [*text[:i], rng.choice(others), *text[i + 1 :]] if others else None

    def preposition(self, text: Text, i: int, rng: random.Random) -> Text | None:
        if text[i] not in PREPOSITIONS:
            return None
        return [*text[:i], rng.choice([w for w in PREPOSITIONS if w != text[i]]), *text[i + 1 :]]

    def small_word_lost(self, text: Text, i: int, rng: random.Random) -> Text | None:
        return text[:i] + text[i + 1 :] if text[i].lower() in NEEDED and i else None

    def neighbours_swapped(self, text: Text, i: int, rng: random.Random) -> Text | None:
        if not (0 < i < len(text) - 2 and text[i + 1].isalpha()):
            return None
        return None if any(w.endswith("ly") for w in text[i : i + 2]) else _swapped(text, i)

    def phrase_added(self, text: Text, i: int, rng: random.Random) -> Text | None:
        other = rng.choice(self.texts)
        start = rng.randrange(len(other))
        phrase = other[start : start + rng.randint(1, 3)]
        is_usable = all(map(in_dictionary, phrase)) and any(map(is_content, phrase))
        return [*text[: i + 1], *phrase, *text[i + 1 :]] if is_usable else None

    def small_word_added(self, text: Text, i: int, rng: random.Random) -> Text | None:
        word = rng.choice([*PREPOSITIONS, "a", "is", "do", "be", "it", text[i].lower()])
        return [*text[: i + 1], word, *text[i + 1 :]]

    def article(self, text: Text, i: int, rng: random.Random) -> Text | None:
        if text[i] not in ARTICLES - {"the"}:
            return None
        return [*text[:i], "an" if text[i] == "a" else "a", *text[i + 1 :]]


def _swapped(text: Text, i: int) -> Text:
    return [*text[:i], text[i + 1], text[i], *text[i + 2 :]]


def _joined(words: Text) -> str:
    return capitalised(Sentence("").render(words, {}))
