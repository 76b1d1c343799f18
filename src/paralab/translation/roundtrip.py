"""The two translators of a round trip: finding, saving and using them."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from cachetools import LRUCache

from paralab.decoding.settings import SearchSettings
from paralab.errors import ParalabError
from paralab.nets.devices import best_device, quickest_dtype
from paralab.nets.pieces import Pieces
from paralab.nets.pretrained import Pretrained, quietly, save_pretrained
from paralab.training.model_folder import ModelFolder
from paralab.translation.settings import RoundTripSettings
from paralab.translation.translator import PIVOT, Translator

FILE_NAME = "translators.json"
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
        self, forth: Leg, back: Leg, pieces: Pieces, languages: Sequence[str] = ("",)
    ) -> None:
        self.legs = dict(zip(DIRECTIONS, (forth, back), strict=True))
        self.pieces, self.languages = pieces, list(languages)
        self._models: dict[Pretrained, Any] = {}
        self._pivots: LRUCache[tuple[str, str], str] = LRUCache(CACHED_PIVOTS)

    @classmethod
    def find(cls, settings: RoundTripSettings) -> Self:
        def leg(name: str, direction: str, source: str, target: str) -> Leg:
            found = _find(name, direction)
            usual = T5_PROMPT if "t5" in found.config().model_type else ""
            prompt = usual if settings.prompt is None else settings.prompt
            return Leg(found, prompt.replace("{source}", source).replace("{target}", target))

        forth = leg(settings.model, "forth", settings.language, PIVOT)
        back = leg(settings.back or settings.model, "back", PIVOT, settings.language)
        pivots = list(dict.fromkeys(name.strip() for name in settings.pivot.split(",")))
        trip = cls(forth, back, Pieces(back.source.tokenizer()), pivots)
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
    def load(cls, folder: ModelFolder) -> Self:
        def leg(location: str, revision: str | None, prompt: str) -> Leg:
            return Leg(
                Pretrained(location if revision else str(folder.path / location), revision), prompt
            )

        with folder.reading(FILE_NAME):
            saved = folder.read_json(FILE_NAME)
            forth, back = (leg(**saved[name]) for name in DIRECTIONS)
            languages = list(map(str, saved["pivots"]))
        pieces = Pieces(Pretrained(str(folder.path / TOKENIZER)).tokenizer())
        return cls(forth, back, pieces, languages)

    def save(self, folder: ModelFolder, bundle: bool = False) -> None:
        """A public model is named, unless it is to be bundled. A local one is copied."""
        copies: dict[Pretrained, Pretrained] = {}
        saved: dict[str, Any] = {"pivots": self.languages}
        with quietly():
            self.pieces.tokenizer.save_pretrained(str(folder.path / TOKENIZER))
            for direction, leg in self.legs.items():
                if leg.source not in copies and (bundle or not leg.source.revision):
                    copies[leg.source] = Pretrained(direction)
                    model, tokenizer = leg.source.model(), leg.source.tokenizer()
                    save_pretrained(model, tokenizer, folder.path / direction)
                saved[direction] = copies.get(leg.source, leg.source)._asdict()
                saved[direction]["prompt"] = leg.prompt
        folder.write_json(FILE_NAME, saved)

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
        if leg.source not in self._models:
            device = best_device()
            self._models[leg.source] = leg.source.model().to(device, quickest_dtype(device))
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
    if path := ModelFolder.find(Path(name).expanduser()):
        return RoundTrip.load(ModelFolder.open(path)).legs[direction].source
    return Pretrained.find(name)
