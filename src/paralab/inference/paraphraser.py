"""What a trained model is to its users. A method draws candidates; all else is shared."""

import json
import logging
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice
from math import ceil, prod
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self, TypedDict, Unpack

from paralab.config import changed
from paralab.errors import ParalabError
from paralab.inference.guard import MAX_SENTENCE_CHARACTERS, Guard, Masked, Unmasked
from paralab.inference.selection import (
    NOTHING_FOUND,
    Candidate,
    Draw,
    Ranking,
    distinct,
    rank,
    selected,
    unranked,
)
from paralab.inference.selector import by_overlap, load_selector
from paralab.inference.settings import PRESETS, DecodingSettings, Preset
from paralab.io import user_path
from paralab.model_folder import ModelFolder
from paralab.text.english import in_dictionary
from paralab.text.language import is_foreign
from paralab.text.marks import Marked
from paralab.text.paragraph import MAX_CHARACTERS, Paragraph
from paralab.text.terms import VERBATIM, find_terms, is_shouted
from paralab.text.words import STOPWORDS, Words, alphanumeric_key, is_punctuation, split_words

log = logging.getLogger(__name__)

NO_PROSE = "it has no prose, but only headings, tables or code"
Outcome = list[Candidate] | str  # a sentence's paraphrases, or why it has none
Drawing = Callable[[Sequence[str], int, int], list[Draw]]  # as `Paraphraser.draw`


@dataclass(frozen=True)
class Paraphrase:
    text: str
    score: float  # the estimate that a reader would accept it, from 0 to 1
    rule: str | None = None


class Answer(NamedTuple):
    source: str
    paraphrases: list[Paraphrase]
    shortfall: str | None  # why there are fewer paraphrases than were asked for, or partial ones

    @classmethod
    def of(cls, paragraph: Paragraph, outcomes: Sequence[Outcome], n: int) -> Self:
        """The k-th paraphrase takes each sentence's k-th, or else its last."""
        reasons = {i: why for i, why in enumerate(outcomes, start=1) if isinstance(why, str)}
        if len(reasons) == len(outcomes):
            return cls(paragraph.text, [], reasons.get(1, NO_PROSE))
        options = [
            [Candidate(sentence, 1.0)] if isinstance(outcome, str) else outcome
            for sentence, outcome in zip(paragraph.sentences, outcomes, strict=True)
        ]
        paraphrases = []
        for k in range(max(map(len, options))):
            texts, scores, rules, _ = zip(*(found[: k + 1][-1] for found in options), strict=True)
            rule = " :: ".join(dict.fromkeys(filter(None, rules))) or None
            paraphrases.append(Paraphrase(paragraph.join(texts), prod(scores), rule))
        notes = [f"sentence {i} is left as it was: {reason}" for i, reason in reasons.items()]
        if len(paraphrases) < n:
            notes.append(f"the model found only {len(paraphrases)} of {n} paraphrases")
        return cls(paragraph.text, paraphrases, "; ".join(notes) or None)

    def to_json(self) -> str:
        paraphrases = [asdict(paraphrase) for paraphrase in self.paraphrases]
        return json.dumps({"source": self.source, "paraphrases": paraphrases})

    def to_text(self) -> str:
        """The source, and beneath it each paraphrase with its rule."""
        lines = [f"  {p.text}" + (f"  [{p.rule}]" if p.rule else "") for p in self.paraphrases]
        return "\n".join([self.source, *lines])

    def to_plain(self) -> str:
        """What takes the source's place in a file: its paraphrases, or else itself."""
        lead = self.source[: len(self.source) - len(self.source.lstrip())]
        between = "\n\n" if "\n" in self.source else "\t"
        texts = between.join(lead + paraphrase.text for paraphrase in self.paraphrases)
        return texts + self.source[len(self.source.rstrip()) :] if texts else self.source


KNOWN_SHARE = 1 / 3
MAX_WORDS = 100  # for a pretrained model


def refuse_by_length(words: Words, max_words: int) -> str | None:
    if all(map(is_punctuation, words)):
        return "it has no words"
    if len(words) > max_words:
        return f"it has {len(words)} words and marks, and a sentence may have {max_words}"
    return None


def refuse_unknown_words(words: Words, knows: Callable[[str], bool]) -> str | None:
    known = [knows(word) for word in words if not is_punctuation(word)]
    if len(known) == 1:
        return "one word is too little to reword"
    if sum(known) >= KNOWN_SHARE * len(known):
        return None
    hint = ", so it may be in another language" if is_foreign(" ".join(words)) else ""
    return f"the model knows too few of its words{hint}"


def refuse_by_size(text: str) -> str | None:
    """For a pretrained model, which knows any word."""
    words = split_words(text)
    return refuse_by_length(words, MAX_WORDS) or refuse_unknown_words(words, lambda word: True)


HYPOTHESES_IN_A_SEARCH = 1024
MAX_PARAPHRASES = 50


class Options(TypedDict, total=False):
    preset: Preset  # "best" unless it is given
    novelty: float | None  # from 0 to 1; None leaves the model's own
    keep: Sequence[str]  # phrases that must stay as they are, where a text has them
    rules: Sequence[str]  # give only paraphrases that follow one of these
    ban_rules: Sequence[str]  # give none that follows one of these


class Request(NamedTuple):
    n: int
    seed: int
    keep: Sequence[str]
    marked: Mapping[str, Sequence[Marked]] = {}  # the sentences that each plain one stands for

    def kept(self, text: str) -> list[str]:
        return [*self.keep, *(p for marked in self.marked.get(text, ()) for p in marked.phrases)]

    def markable(self, text: str, draw: Draw) -> Draw:
        """Less the candidates that cannot take the marks, which would crowd out those that can."""
        marked = self.marked.get(text, ())
        fitting = [c for c in draw.candidates if any(own.restore(c.text) for own in marked)]
        return draw._replace(candidates=fitting) if marked else draw


@dataclass(repr=False, eq=False, kw_only=True)
class Paraphraser(ABC):
    decoding: DecodingSettings
    overridden: frozenset[str] = frozenset()  # the user's own settings, which no preset changes
    # One that finds its sentences, and does not write them, needs no stand-ins and cannot sample.
    retrieves: ClassVar[bool] = False
    reads_ahead: ClassVar[int] = 128  # texts

    def paraphrase(
        self, texts: Iterable[str], n: int = 1, seed: int = 0, **options: Unpack[Options]
    ) -> list[list[Paraphrase]]:
        """Up to `n` distinct paraphrases of each text, best first. `seed` repeats any sampling.

        Where there are fewer, a warning on the `paralab` logger says why.
        """
        results = []
        for number, answer in enumerate(self.answers(texts, n, seed, **options), start=1):
            if answer.shortfall:
                log.warning("Input %d: %s.", number, answer.shortfall)
            results.append(answer.paraphrases)
        return results

    def answers(
        self, texts: Iterable[str], n: int = 1, seed: int = 0, **options: Unpack[Options]
    ) -> Iterator[Answer]:
        """An answer for each text, in order, reading only a batch ahead."""
        _check(texts, n, seed, options)
        model = self.under(options.get("preset", "best"), options.get("novelty"))
        model = model._steered(options.get("rules", ()), options.get("ban_rules", ()))
        request = Request(int(n), int(seed) % 2**64, options.get("keep", ()))
        return model._stream(iter(texts), request)

    def under(self, preset: Preset, novelty: float | None = None) -> Self:
        """This model with a preset's settings."""
        if preset not in PRESETS:
            raise ParalabError(f"There is no preset {preset!r}. There are: {', '.join(PRESETS)}.")
        changes = self.decoding.departures(preset)
        decoding = changed(self.decoding, {k: changes[k] for k in changes.keys() - self.overridden})
        if novelty is not None:
            if not decoding.selection.enabled:
                raise ParalabError("Novelty steers the selection, which is off. Use fast or best.")
            decoding = changed(decoding, {"selection.novelty": novelty})
        return replace(self, decoding=decoding)

    def save(self, path: Path | str, method: str, trained_on: str, bundle: bool = False) -> None:
        """Write a new model folder, which the `load` of `method` reads."""
        with ModelFolder.create(user_path(path), method, trained_on, bundle) as folder:
            self.write_to(folder)
            folder.write_decoding(self.decoding)

    def write_to(self, folder: ModelFolder) -> None:  # noqa: B027
        """Write what `load` needs, beside the settings of decoding."""

    def refusal(self, text: str) -> str | None:
        """Why this model cannot reword a sentence, if it cannot."""
        return None if alphanumeric_key(text) else "it has no words"

    @abstractmethod
    def draw(self, texts: Sequence[str], n: int, seed: int) -> list[Draw]:
        """Candidates for each sentence; `n` paraphrases of it are wanted."""

    def _cheaper(self, n: int) -> list[Drawing]:
        """Ways to draw that are tried before `draw`, in turn."""
        return []

    def _revised(self, text: str, draw: Draw) -> Draw:
        """A method's last word on a draw, which no longer has stand-ins."""
        return draw

    @property
    def _is_english(self) -> bool:
        """Whether it is known to write English alone."""
        return False

    def _is_ordinary(self, word: str) -> bool:
        """Whether a word is usually written in lower case."""
        return in_dictionary(word)

    def _can_write(self, word: str) -> bool:
        return True

    def _rarity(self, word: str) -> float:
        return 0.1 if word in STOPWORDS else 1.0

    def _steered(self, rules: Sequence[str], banned: Sequence[str]) -> Self:
        if rules or banned:
            raise ParalabError("Only a RULER model or a rulebook has rules to force or ban.")
        return self

    def _stream(self, texts: Iterator[str], request: Request) -> Iterator[Answer]:
        while batch := list(islice(texts, self.reads_ahead)):
            paragraphs = [self._paragraph(text, request) for text in batch]
            sentences = {sentence for paragraph in paragraphs for sentence in paragraph.sentences}
            outcomes = self._reword_as_prose(sentences, request)
            for paragraph in paragraphs:
                found = [outcomes[sentence] or NOTHING_FOUND for sentence in paragraph.sentences]
                yield Answer.of(paragraph, found, request.n)

    def _paragraph(self, text: str, request: Request) -> Paragraph:
        if not isinstance(text, str):
            raise ParalabError(f"Each text must be a string, but one is {text!r}.")
        if len(text) > MAX_CHARACTERS:
            return Paragraph(text)
        # The papers reword an input in one piece.
        whole = not self.decoding.selection.enabled and not self.refusal(text)
        return Paragraph(text, request.keep, whole)

    def _why_not(self, text: str) -> str | None:
        if len(text) > MAX_CHARACTERS:
            return f"it has {len(text):,} characters, and a text may have {MAX_CHARACTERS:,}"
        if self._is_english and is_foreign(text):
            return "it is in another language, and this model rewords only English"
        if (reason := self.refusal(text)) or len(text) <= MAX_SENTENCE_CHARACTERS:
            return reason
        return (
            f"it has {len(text):,} characters, and a sentence may have {MAX_SENTENCE_CHARACTERS:,}"
        )

    def _reword_as_prose(self, sentences: set[str], request: Request) -> dict[str, Outcome]:
        """Generators and the selector get them without their marks, which are put back."""
        marks = {text: Marked(text) for text in sentences if len(text) <= MAX_CHARACTERS}
        plain = {text: marks[text].text if text in marks else text for text in sentences}
        marked = defaultdict[str, list[Marked]](list)
        for mark in marks.values():
            marked[mark.text].append(mark)
        found: dict[str, Any] = {text: self._why_not(text) for text in plain.values()}
        if clear := sorted((text for text in found if not found[text]), key=lambda s: (len(s), s)):
            found |= self._reword_in_any_case(clear, request._replace(marked=marked))
        outcomes = {text: found[plain[text]] for text in sentences}
        for text, mark in marks.items():
            if isinstance(drawn := outcomes[text], list):
                outcomes[text] = [c._replace(text=t) for c in drawn if (t := mark.restore(c.text))]
        return outcomes

    def _reword_in_any_case(self, texts: Sequence[str], request: Request) -> dict[str, Outcome]:
        """Generators garble a sentence in capitals, so they get it in sentence case."""
        shouted = set(filter(is_shouted, texts)) if self.decoding.selection.enabled else set()
        plain = {text: text.capitalize() if text in shouted else text for text in texts}
        found = self._reword(list(dict.fromkeys(plain.values())), request)
        outcomes = {text: found[cased] for text, cased in plain.items()}
        for text in shouted:
            if isinstance(candidates := outcomes[text], list):
                outcomes[text] = [c._replace(text=c.text.upper()) for c in candidates]
        return outcomes

    def _reword(self, texts: Sequence[str], request: Request) -> dict[str, Outcome]:
        """Where nothing is found, there is a second try, with stand-ins for the text's terms."""
        found = self._attempt({text: [] for text in texts}, request)
        terms = {t: find_terms(t, request.kept(t)) for t in texts if isinstance(found[t], str)}
        # Addresses and code had their stand-ins in the first try.
        again = {t: parts for t, parts in terms.items() if not all(map(VERBATIM.fullmatch, parts))}
        if not (self.decoding.selection.enabled or request.keep):
            again = {text: parts for text, parts in again.items() if request.kept(text)}
        if again and not self.retrieves:
            found |= self._attempt(again, request)
        return found

    def _attempt(self, hidden: dict[str, list[str]], request: Request) -> dict[str, Outcome]:
        """Each way to draw gets only the texts that the cheaper ones have left short."""
        n, settings, precision = request.n, self.decoding.selection, self.decoding.precision
        kind = Unmasked if self.retrieves else Masked
        masks = {text: kind(text, self._can_write, parts) for text, parts in hidden.items()}
        if not settings.enabled:
            drawn = self._drawn(self.draw, masks, request)
            return {text: unranked(text, draw, guard, n).outcome(n) for text, draw, guard in drawn}
        selector = load_selector(settings.selector, precision) if settings.selector else by_overlap
        rankings = dict[str, Ranking]()
        is_own_search = self.overridden & {"search.strategy", "search.width"}
        for way in [*([] if is_own_search else self._cheaper(n)), self.draw]:
            ranked = [
                rank(*parts, self._rarity, settings) for parts in self._drawn(way, masks, request)
            ]
            for text, found in zip(
                masks, selected([*masks], ranked, n, selector, settings), strict=True
            ):
                earlier = rankings[text].candidates if text in rankings else []
                rankings[text] = found._replace(
                    candidates=distinct(text, found.candidates + earlier)
                )
            masks = {t: masks[t] for t in masks if not rankings[t].suffices(t, n, settings)}
            if not masks:
                break
        return {text: best.outcome(n) for text, best in rankings.items()}

    def _drawn(
        self, way: Drawing, masks: Mapping[str, Masked], request: Request
    ) -> Iterator[tuple[str, Draw, Guard]]:
        texts = [mask.text for mask in masks.values()]
        hypotheses = len(texts) * self.decoding.search.widened(request.n).width
        size = ceil(len(texts) / ceil(hypotheses / HYPOTHESES_IN_A_SEARCH))  # in even parts
        batches = (texts[start : start + size] for start in range(0, len(texts), size))
        draws = (draw for batch in batches for draw in way(batch, request.n, request.seed))
        for (text, mask), draw in zip(masks.items(), draws, strict=True):
            revised = request.markable(text, self._revised(text, draw.unmasked(mask)))
            yield text, revised, Guard(text, request.kept(text), self._is_ordinary)


def _check(texts: Iterable[str], n: int, seed: int, options: Options) -> None:
    if isinstance(texts, str):
        raise ParalabError("Pass a list of texts, not one string: paraphrase([text]).")
    if not (isinstance(n, Integral) and isinstance(seed, Integral)):
        raise ParalabError(f"n and seed must be whole numbers, not {n!r} and {seed!r}.")
    if not isinstance(options.get("novelty"), Real | None):
        raise ParalabError(f"novelty must be a number, not {options['novelty']!r}.")
    if not 1 <= n <= MAX_PARAPHRASES:
        raise ParalabError(f"Ask for 1 to {MAX_PARAPHRASES} paraphrases, not {n}.")
    known = Options.__annotations__
    for name, value in options.items():
        if name not in known:
            raise ParalabError(f"There is no option {name!r}. There are: {', '.join(known)}.")
        if known[name] == Sequence[str] and not (
            isinstance(value, list | tuple) and all(isinstance(x, str) and x.strip() for x in value)
        ):
            raise ParalabError(f"{name} must be a list of texts that are not blank, not {value!r}.")
    if any(len(phrase) > MAX_SENTENCE_CHARACTERS for phrase in options.get("keep", ())):
        raise ParalabError(f"A phrase to keep may have {MAX_SENTENCE_CHARACTERS:,} characters.")
