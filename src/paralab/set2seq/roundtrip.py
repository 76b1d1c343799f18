"""Translators, the round trip through a pivot language, and paraphrasing by it."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import torch
from cachetools import LRUCache
from torch import Tensor

from paralab.config import build_settings
from paralab.errors import ParalabError
from paralab.inference.ctranslate import CTranslate2, takes
from paralab.inference.paraphraser import (
    MAX_WORDS,
    Outcome,
    Paraphraser,
    Request,
    refuse_by_length,
    refuse_unknown_words,
)
from paralab.inference.runtime import load_generator
from paralab.inference.search import Hypothesis, State, Stepper, search
from paralab.inference.selection import Candidate, Draw, distinct
from paralab.inference.settings import Precision, SearchSettings
from paralab.io import user_path
from paralab.model_folder import ModelFolder
from paralab.models.devices import best_device
from paralab.models.pretrained import Pretrained, quietly, save_pretrained
from paralab.models.seq2seq import PretrainedDecoder
from paralab.models.vocabulary import Pieces
from paralab.set2seq.blocking import Blocking
from paralab.set2seq.settings import RoundTripSettings, TextSettings, TripDecodingSettings
from paralab.text.words import split_words

log = logging.getLogger(__name__)


# A translation may have this many pieces for each of its source's, and a few more.
GROWTH, SLACK = 3, 12
PIVOT = "{pivot}"


class Translator:
    """A Hugging Face sequence-to-sequence model behind the step interface."""

    def __init__(
        self, model: Any, tokenizer: Any, prompt: str = "", saved: Pretrained | None = None
    ) -> None:
        self._saved = saved
        self.model, self.tokenizer, self.prompt = model.eval(), tokenizer, prompt
        self.pieces = Pieces(tokenizer)
        generation = model.generation_config
        # BART and the multilingual models open every output with a fixed second token.
        opening = [generation.decoder_start_token_id, generation.forced_bos_token_id]
        *self._opening, self.start_token = (token for token in opening if token is not None)
        self.end_token = self.pieces.end
        self.width: int = model.get_output_embeddings().out_features
        unused = range(self.pieces.size, self.width)
        self._banned = [*(self.pieces.specials - {self.end_token}), *unused]
        self._decoder = PretrainedDecoder(model)

    def read(self, texts: Sequence[str], language: str = "") -> Any:
        """What `encode` takes. `language` is the pivot, for a prompt that leaves it open."""
        prompts = [self.prompt.replace(PIVOT, language) + text for text in texts]
        tokens = self.tokenizer(prompts, padding=True, return_tensors="pt", verbose=False)
        return tokens.to(self.model.device)

    def encode(self, source: Any) -> State:
        state = self._decoder.start(source["input_ids"], source["attention_mask"])
        for token in self._opening:
            _, state = self._decoder.step(torch.full_like(source["input_ids"][:, 0], token), state)
        return state

    def step(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        states, state = self._decoder.step(tokens, state)
        logits = self._decoder.output_layer()(states).float()
        logits[:, self._banned] = -torch.inf
        return logits.log_softmax(-1), state

    def limits(self, lengths: Tensor) -> Tensor:
        """`lengths`, or what the model's positions allow if that is less."""
        return lengths.clamp(max=getattr(self.model.config, "max_position_embeddings", 1024) - 2)

    def translate(
        self, texts: Sequence[str], language: str = "", settings: SearchSettings | None = None
    ) -> list[str | None]:
        """Greedily, in the runtime of `settings`. One that runs on without ending is None."""
        source = self.read(texts, language)
        prompt_length = len(self.tokenizer.tokenize(self.prompt.replace(PIVOT, language)))
        lengths = source["attention_mask"].sum(1) - prompt_length
        limits = self.limits(GROWTH * lengths + SLACK)
        found = self.search(
            source, limits, replace(settings or SearchSettings(), strategy="greedy")
        )
        return [self.pieces.decode(best[0].tokens) if best else None for best in found]

    def search(
        self,
        source: Any,
        limits: Tensor,
        settings: SearchSettings,
        generator: torch.Generator | None = None,
    ) -> list[list[Hypothesis]]:
        if not takes(settings):
            return search(self, source, limits, settings, generator)
        rows = zip(source["input_ids"], source["attention_mask"].bool(), strict=True)
        sources = [tokens[visible].tolist() for tokens, visible in rows]
        return self._runtime.search(sources, limits.tolist(), settings)

    @cached_property
    def _runtime(self) -> CTranslate2:
        if self._opening or not self._saved:
            raise ParalabError("This translator can run only in the runtime torch.")
        return CTranslate2(self._saved)


TRANSLATORS = "translators.json"
TOKENIZER = "tokenizer"
DIRECTIONS = ("forth", "back")
T5_PROMPT = "translate {source} to {target}: "
CACHED_PIVOTS = 20_000


class Leg(NamedTuple):
    source: Pretrained
    prompt: str = ""


class RoundTrip:
    """The translators are loaded on first use, so that set2seq alone needs neither."""

    def __init__(
        self,
        forth: Leg,
        back: Leg,
        pieces: Pieces,
        languages: Sequence[str] = ("",),
        precision: Precision = "auto",
    ) -> None:
        self.precision = precision
        self.legs = dict(zip(DIRECTIONS, (forth, back), strict=True))
        self.pieces, self.languages, self.device = pieces, list(languages), best_device()
        self._models: dict[Pretrained, Any] = {}
        self._pivots: LRUCache[tuple[str, str], str] = LRUCache(CACHED_PIVOTS)

    @classmethod
    def find(cls, settings: RoundTripSettings, precision: Precision = "auto") -> Self:
        def leg(name: str, direction: str, source: str, target: str) -> Leg:
            found = _find(name, direction)
            usual = T5_PROMPT if "t5" in found.config().model_type else ""
            prompt = usual if settings.prompt is None else settings.prompt
            return Leg(found, prompt.replace("{source}", source).replace("{target}", target))

        forth = leg(settings.model, "forth", settings.language, PIVOT)
        back = leg(settings.back or settings.model, "back", PIVOT, settings.language)
        pivots = list(dict.fromkeys(name.strip() for name in settings.pivot.split(",")))
        trip = cls(forth, back, Pieces(back.source.tokenizer()), pivots, precision)
        _ = trip.forth, trip.back  # any fault of theirs shows now
        if forth == back:
            raise ParalabError(
                f"{settings.model} would translate both ways, with nothing to tell it which. "
                "Name the other direction's model with --translator.back, or give a "
                "--translator.prompt."
            )
        if len(pivots) > 1 and not (PIVOT in forth.prompt and PIVOT in back.prompt):
            raise ParalabError(
                "Several pivot languages need a --translator.prompt with {source} and {target}."
            )
        return trip

    @classmethod
    def load(cls, folder: ModelFolder, precision: Precision = "auto") -> Self:
        def leg(location: str, revision: str | None, prompt: str) -> Leg:
            return Leg(
                Pretrained(location if revision else str(folder.path / location), revision), prompt
            )

        with folder.reading(TRANSLATORS):
            saved = folder.read_json(TRANSLATORS)
            forth, back = (leg(**saved[name]) for name in DIRECTIONS)
            languages = list(map(str, saved["pivots"]))
        pieces = Pieces(Pretrained(str(folder.path / TOKENIZER)).tokenizer())
        return cls(forth, back, pieces, languages, precision)

    def save(self, folder: ModelFolder) -> None:
        """A public model is named, unless it is to be bundled. A local one is copied."""
        copies: dict[Pretrained, Pretrained] = {}
        saved: dict[str, Any] = {"pivots": self.languages}
        with quietly():
            self.pieces.tokenizer.save_pretrained(str(folder.path / TOKENIZER))
            for direction, leg in self.legs.items():
                if leg.source not in copies and (folder.bundle or not leg.source.revision):
                    copies[leg.source] = Pretrained(direction)
                    model, tokenizer = leg.source.model(), leg.source.tokenizer()
                    save_pretrained(model, tokenizer, folder.path / direction)
                elif leg.source not in copies:
                    folder.public.add(str(leg.source))
                saved[direction] = copies.get(leg.source, leg.source)._asdict()
                saved[direction]["prompt"] = leg.prompt
        folder.write_json(TRANSLATORS, saved)

    @cached_property
    def forth(self) -> Translator:
        return self._translator(self.legs["forth"])

    @cached_property
    def back(self) -> Translator:
        translator = self._translator(self.legs["back"])
        if translator.pieces.ids != self.pieces.ids:
            raise ParalabError(
                f"Vocabulary mismatch: {self.legs['back'].source.location} writes other pieces "
                "than this model was trained with. Restore that translator, or train again."
            )
        return translator

    def stays_at_home(self, language: str) -> bool:
        """Whether that pivot is the texts' own language."""
        return f" {language} to {PIVOT}" in self.legs["forth"].prompt

    def move_to(self, device: torch.device) -> None:
        """The translators are loaded again there when they are next used."""
        if device != self.device:
            self.device, self._models = device, {}
            for direction in DIRECTIONS:
                vars(self).pop(direction, None)

    def read(
        self, texts: Sequence[str], language: str, settings: SearchSettings | None = None
    ) -> Any:
        """What the back-translator encodes: the texts in a pivot language."""
        return self.back.read(self.pivots(texts, language, settings), language)

    def pivots(
        self, texts: Sequence[str], language: str, settings: SearchSettings | None = None
    ) -> list[str]:
        """Each text in that language, or as it is if its translation does not end."""
        found = {t: self._pivots[t, language] for t in texts if (t, language) in self._pivots}
        if new := [text for text in texts if text not in found]:
            for text, pivot in zip(new, self.forth.translate(new, language, settings), strict=True):
                found[text] = self._pivots[text, language] = pivot or text
        return [found[text] for text in texts]

    def _model(self, leg: Leg) -> Any:
        if not leg.source.config().is_encoder_decoder:
            raise ParalabError(f"{leg.source.location} is no translator: it has no encoder.")
        if leg.source not in self._models:
            self._models[leg.source] = load_generator(leg.source, None, self.precision, self.device)
        return self._models[leg.source]

    def _has_languages(self, leg: Leg, tokenizer: Any) -> bool:
        """Whether a multilingual model's files name one language to read, and another to write."""
        if not tokenizer.init_kwargs.get("src_lang"):
            return False
        generation = self._model(leg).generation_config
        opening = {generation.decoder_start_token_id, generation.forced_bos_token_id}
        return bool(opening - {None, tokenizer.bos_token_id, *tokenizer("")["input_ids"]})

    def _translator(self, leg: Leg) -> Translator:
        tokenizer = leg.source.tokenizer()
        if hasattr(tokenizer, "src_lang") and not self._has_languages(leg, tokenizer):
            raise ParalabError(
                f"{leg.source.location} needs language codes, and would guess without them. Use "
                "a Marian or a T5 model, or save a copy for each direction with its tokenizer's "
                "src_lang and its generation_config's forced_bos_token_id set."
            )
        translator = Translator(self._model(leg), tokenizer, leg.prompt, leg.source)
        if translator.pieces.size > translator.width:
            raise ParalabError(
                f"Vocabulary mismatch: the tokenizer of {leg.source.location} has "
                f"{translator.pieces.size:,} pieces, but its model writes {translator.width:,}. "
                "Save the model with its own tokenizer."
            )
        return translator


def _find(name: str, direction: str) -> Pretrained:
    if path := ModelFolder.find(user_path(name)):
        return RoundTrip.load(ModelFolder.open(path)).legs[direction].source
    return Pretrained.find(name)


MAX_PIECES = 200
# Pieces that an output may have beyond its source's.
EXTRA_PIECES = 16

# The model named "roundtrip". Where one pivot loses the meaning, another often keeps it. The trip
# through English itself changes little, but keeps a word that every translation drops.
UNTRAINED = RoundTripSettings("google/flan-t5-base", pivot="German, Spanish, French, English")
UNTRAINED_DECODING = TripDecodingSettings(SearchSettings(width=6))


@dataclass(repr=False, eq=False)
class RoundTripParaphraser(Paraphraser):
    trip: RoundTrip
    text: TextSettings
    decoding: TripDecodingSettings = field(kw_only=True)
    is_modest: bool = field(default=False, kw_only=True)  # in the second try of `_attempt`

    def write_to(self, folder: ModelFolder) -> None:
        folder.settings["text"] = asdict(self.text)
        self.trip.save(folder)

    def _decoder(self, texts: Sequence[str], language: str, seed: int) -> tuple[Stepper, Any]:
        """What to search, and its input."""
        return self.trip.back, self.trip.read(texts, language, self.decoding.search)

    @property
    def _translates(self) -> bool:
        return True

    @property
    def _is_english(self) -> bool:
        """Only a prompt tells what a translator reads."""
        return "English to" in self.trip.legs["forth"].prompt

    def _can_write(self, word: str) -> bool:
        return self.trip.pieces.can_write(self.text.apply(word))

    def _is_ordinary(self, word: str) -> bool:
        return len(self.trip.pieces.of_word(word)) == 1  # a name in lower case falls to pieces

    def _knows(self, word: str) -> bool:
        return self._can_write(word)

    @property
    def _max_words(self) -> int:
        return MAX_WORDS

    def refusal(self, text: str) -> str | None:
        words = split_words(text := self.text.apply(text))
        if reason := refuse_by_length(words, self._max_words) or refuse_unknown_words(
            words, self._knows
        ):
            return reason
        count = len(self.trip.pieces.encode([text])[0])
        too_long = f"it has {count} word pieces, and this model takes at most {MAX_PIECES}"
        return too_long if count > MAX_PIECES else None

    def draw(self, texts: Sequence[str], n: int, seed: int) -> list[Draw]:
        for text in texts:
            if self.text.cut_to and len(text.split()) > self.text.cut_to:
                log.warning(
                    "This model reads only the first %d words of: %s", self.text.cut_to, text
                )
        texts, pieces = [self.text.apply(text) for text in texts], self.trip.pieces
        limits = torch.tensor([len(spelled) + EXTRA_PIECES for spelled in pieces.encode(texts)])
        limits = limits.to(self.trip.device)
        if self._translates:
            limits = self.trip.back.limits(limits)
        settings = self.decoding.search.widened(n)
        candidates: list[list[Candidate]] = [[] for _ in texts]
        for language, novelty in self._searches():
            found = self._search(texts, language, novelty, limits, settings, seed)
            for drawn, hypotheses in zip(candidates, found, strict=True):
                drawn += (Candidate(pieces.decode(h.tokens), h.likelihood) for h in hypotheses)
        return list(map(Draw.of, candidates))

    def _attempt(self, hidden: dict[str, list[str]], request: Request) -> dict[str, Outcome]:
        """Where blocking finds too few, it tries again, from every pivot, for one change."""
        found = super()._attempt(hidden, request)
        if self.is_modest or not self._blocks:
            return found
        first = {text: [] if isinstance(own, str) else own for text, own in found.items()}
        again = {text: parts for text, parts in hidden.items() if len(first[text]) < request.n}
        more = replace(self, is_modest=True)._attempt(again, request) if again else {}
        for text, second in more.items():
            if not isinstance(second, str):
                found[text] = distinct(text, [*first[text], *second])[: request.n]
        return found

    @property
    def _blocks(self) -> bool:
        """set2seq alone cannot see the input's order, and so needs no push away from it."""
        selection = self.decoding.selection
        is_checked = selection.enabled and selection.selector
        return bool(self.decoding.blocking and is_checked and self._translates)

    def _searches(self) -> list[tuple[str, float | None]]:
        """Each one's pivot, and the novelty that blocking seeks in it, if it blocks."""
        languages, selection = self.trip.languages, self.decoding.selection
        if self.decoding.blocking and not selection.enabled:  # unblocked, it would only copy there
            languages = sorted(languages, key=self.trip.stays_at_home)
        if self._blocks and not self.is_modest:
            return [(languages[0], selection.novelty or None)]
        languages = languages[: self.decoding.pivots if self._translates else 1]
        return [(language, 0.0 if self._blocks else None) for language in languages]

    def _search(
        self,
        texts: list[str],
        language: str,
        novelty: float | None,
        limits: Tensor,
        settings: SearchSettings,
        seed: int,
    ) -> list[list[Hypothesis]]:
        decoder, source = self._decoder(texts, language, seed)
        how = source, limits, settings, torch.Generator().manual_seed(seed)
        if novelty is not None:
            trip, bonus = self.trip, self.decoding.blocking
            blocking = Blocking(decoder, trip.pieces, texts, bonus, novelty, trip.device)
            return blocking.settle(search(blocking, *how))
        return decoder.search(*how) if isinstance(decoder, Translator) else search(decoder, *how)


def load(folder: ModelFolder) -> RoundTripParaphraser:
    text = folder.read_settings("text", TextSettings)
    decoding = folder.read_decoding(TripDecodingSettings)
    return RoundTripParaphraser(RoundTrip.load(folder, decoding.precision), text, decoding=decoding)


def pretrained(overrides: dict[str, Any]) -> RoundTripParaphraser:
    """The model named "roundtrip"."""
    decoding = build_settings(TripDecodingSettings, asdict(UNTRAINED_DECODING), overrides)
    return RoundTripParaphraser(
        RoundTrip.find(UNTRAINED, decoding.precision), TextSettings(), decoding=decoding
    )
