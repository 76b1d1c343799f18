"""A pretrained model as a generator, fine-tuned or prompted, and the paraphraser over one."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

from paralab.config import build_settings, require
from paralab.data.batching import UNPADDED, map_by_length
from paralab.data.pairs import Corpus
from paralab.errors import ParalabError
from paralab.inference.ctranslate import CTranslate2, takes
from paralab.inference.generator import EXTRA_TOKENS, ROWS_SCORED_TOGETHER, Prompt, TextGenerator
from paralab.inference.paraphraser import Drawing, Paraphraser, refuse_by_size
from paralab.inference.prompts import Continuation, FewShot, Template
from paralab.inference.runtime import load_generator
from paralab.inference.search import forced_losses
from paralab.inference.selection import Candidate, Draw
from paralab.inference.settings import (
    GeneratorDecodingSettings,
    Precision,
    PromptedDecodingSettings,
    SearchSettings,
)
from paralab.io import user_path
from paralab.model_folder import CARD, SHIPPED, ModelFolder
from paralab.models import lora
from paralab.models.causal import Causal
from paralab.models.devices import best_device, device_of
from paralab.models.pretrained import Pretrained, save_pretrained
from paralab.models.seq2seq import FineTuned
from paralab.models.vocabulary import Example, Pieces, pad
from paralab.text.sentence import Sentence

GENERATOR, ADAPTER, PIECES = "generator", "adapter", "pieces.json"
LOOSE = "related: "
CACHED_NUMBERS = 2**28  # the most keys and values in one search: a gigabyte, if all ran on


class PieceGenerator(TextGenerator):
    """A pretrained model of either kind, over its own pieces. Its weights are read when needed.

    Args:
        base: The model, with `adapter` if it has one.
        common: The pieces that a sequence-to-sequence model may write beside its input's, or all.
        prefix: What stands before each sentence, unless a `template` says.
        spelling: How the words of a draft are written.
        precision: Its number format, unless it is being trained.
    """

    def __init__(
        self,
        base: Pretrained,
        adapter: Path | None = None,
        common: Sequence[int] | None = None,
        prefix: str = "",
        spelling: Mapping[str, str] | None = None,
        template: Template | None = None,
        precision: Precision = "auto",
    ) -> None:
        self.precision = precision
        self.base, self.adapter, self.spelling = base, adapter, spelling or {}
        self.config = base.config()
        self.is_causal = not self.config.is_encoder_decoder
        kind = Continuation if self.is_causal else Template
        self.template = template or kind(base.tokenizer(), prefix)
        self.pieces, self.common = self.template.pieces, None if self.is_causal else common
        self._is_tuning, self.adapted = False, None
        if self.template.end is None:
            raise ParalabError(f"{base.location} names no token to end a text with.")

    @staticmethod
    def common_pieces(source: Pretrained, corpus: Corpus, count: int) -> list[int]:
        """The piece that ends a text, and then those that most of the corpus's clusters use."""
        pieces, uses = Pieces(source.tokenizer()), Counter[int]()
        for cluster in corpus.clusters:
            uses.update(set().union(*pieces.targets([corpus.texts[words] for words in cluster])))
        del uses[pieces.end], uses[pieces.tokenizer.unk_token_id]
        return [pieces.end, *sorted(uses, key=lambda piece: (-uses[piece], piece))[:count]]

    def to_fine_tune(self, dropout: bool, rank: int = 0, targets: Sequence[str] = ()) -> Self:
        """With a network to train: its own adapter, or a LoRA of this `rank`, or all of it."""
        model, self._is_tuning = self.base.generator(), True
        if self.adapter:
            require(not rank, "general has a LoRA of its own, so lora must be 0")
            self.adapted = lora.with_adapter(model, self.adapter, self.base.location)
        elif rank:
            self.adapted = lora.with_lora(model, rank, targets)
        self.network = self._network(model, dropout)
        if self.adapted:
            lora.omit_frozen_weights(self.network)
        return self

    @staticmethod
    def is_in(folder: ModelFolder) -> bool:
        return (folder.path / PIECES).exists() or (folder.path / GENERATOR).exists()

    @classmethod
    def find(cls, name: str, **options: Any) -> Self:
        """`general`, or a Hugging Face model by name or folder."""
        if name == "general" and not user_path(name).is_dir():
            return cls.load(ModelFolder.open(SHIPPED / name), **options)
        return cls(Pretrained.find(name), **options)

    @classmethod
    def load(cls, folder: ModelFolder, **options: Any) -> Self:
        options["prefix"] = str(folder.settings.get("prompt", ""))
        with folder.reading(PIECES):
            common = (listed := folder.read_json(PIECES)) and list(map(int, listed))
        options.setdefault("common", common)
        if not (adapter := folder.path / ADAPTER).exists():
            return cls(Pretrained(str(folder.path / GENERATOR)), **options)
        with folder.reading(ADAPTER):
            base = folder.locate(lora.base_of(adapter))
        return cls(Pretrained.find(base), adapter, **options)

    def save(self, folder: ModelFolder) -> None:
        if self.adapted:
            base = folder.adopt(str(self.base), self.base.generator_kind(), f"./{GENERATOR}")
            lora.save_adapter(self.adapted, base, folder.path / ADAPTER)
        else:
            # Never the rounded weights.
            model = self.network.model if self._is_tuning else lora.merged(self.base, self.adapter)
            save_pretrained(model, self.pieces.tokenizer, folder.path / GENERATOR)
        folder.write_json(PIECES, self.common)
        folder.settings["prompt"] = self.template.prefix

    @cached_property
    def network(self) -> FineTuned | Causal:
        model = load_generator(self.base, self.adapter, self.precision)
        return self._network(model).to(model.device).eval()

    def _network(self, model: Any, dropout: bool = False) -> FineTuned | Causal:
        if self.is_causal:
            return Causal(model, self.template.end, dropout, self.template.shared)
        if model.generation_config.decoder_start_token_id is None:
            raise ParalabError(f"{self.base.location} names no token to start a text with.")
        # BART opens each output with a special piece.
        unwritten = self.pieces.specials.difference(self.template.target(""))
        whole = (p for p in range(self.pieces.size) if p not in unwritten and p != self.pieces.end)
        return FineTuned(model, self.common or [self.pieces.end, *whole], dropout)

    @cached_property
    def _converted(self) -> CTranslate2:
        return CTranslate2(self.base, self.common or (), adapter=self.adapter)

    def runtime(self, settings: SearchSettings) -> Any:
        """What runs this search, loaded."""
        leaves = not self._is_tuning and takes(settings)
        return self._converted if leaves else self.network

    def write(
        self, prompts: Sequence[Prompt], settings: SearchSettings, seed: int
    ) -> list[list[Candidate]]:
        def part(some: list[Prompt]) -> list[list[Candidate]]:
            if not isinstance(runtime := self.runtime(settings), CTranslate2):
                return TextGenerator.write(self, some, settings, seed)
            sources, template = list(map(self._pieces, some)), self.template
            beams = runtime.search(
                sources, self._limits(some), settings, template.end, template.shared
            )
            return [
                [Candidate(template.text(h.tokens, prompt.source.text), h.likelihood) for h in beam]
                for prompt, beam in zip(some, beams, strict=True)
            ]

        def together(read: int) -> int:
            """Every batch takes about as much memory, so no rare long one sets the peak."""
            size = self.config.get_text_config(decoder=True)
            held = settings.width * (read - self.template.shared + EXTRA_TOKENS)
            held += read * (settings.width if self.is_causal else 2)
            return CACHED_NUMBERS // (2 * size.num_hidden_layers * size.hidden_size * held)

        growth = math.inf if takes(settings) else self._growth
        return map_by_length(part, prompts, together, lambda p: len(self._pieces(p)), growth)

    @property
    def _growth(self) -> float:
        """Exact attention to its long prompt would be slow, so a causal model gets no padding."""
        return UNPADDED if self.is_causal and best_device().type == "cpu" else math.inf

    def likelihoods(
        self, pairs: Sequence[tuple[Sentence, str]], settings: SearchSettings | None = None
    ) -> list[float]:
        runtime = self.runtime(settings or SearchSettings())
        if self.is_causal or not isinstance(runtime, CTranslate2):
            return super().likelihoods(pairs)
        sources = [self._pieces(Prompt.plain(source)) for source, _ in pairs]
        return runtime.likelihoods(sources, [self.template.target(text) for _, text in pairs])

    def _pieces(self, prompt: Prompt) -> list[int]:
        source, draft, loose = prompt
        written = None if draft == source.words else source.restore(draft, self.spelling)
        return self.template.source(LOOSE + source.text if loose else source.text, written)

    def source(self, prompt: Prompt) -> list[int]:
        return [piece + 1 for piece in self._pieces(prompt)]

    def example(self, prompt: Prompt, target: Sentence) -> Example:
        # In the source's capitals, so that the model learns to keep them.
        pieces, source = self.template.target(prompt.source.recase(target)), self.source(prompt)
        return Example(source, self.network.to_target(pieces, source))

    def texts(self, prompt: Prompt, outputs: Sequence[Sequence[int]]) -> list[str]:
        source = self.source(prompt)
        written = (self.network.to_pieces(tokens, source) for tokens in outputs)
        return [self.template.text(pieces, prompt.source.text) for pieces in written]

    def too_long(self, text: str) -> str | None:
        prompt = Prompt.plain(Sentence(text))
        read, [written] = len(self._pieces(prompt)), self._limits([prompt])
        needed = read + written if self.is_causal else max(read, written)
        if needed > (positions := getattr(self.config, "max_position_embeddings", None) or needed):
            return f"with its prompt it needs {needed} positions, and this model has {positions}"
        return super().too_long(text)

    def can_write(self, word: str) -> bool:
        return self.pieces.can_write(word)

    def _alternatives(self, examples: Sequence[Example]) -> list[float]:
        if not examples or self.is_causal:  # which keeps a source's keys and values for each row
            sizes = ROWS_SCORED_TOGETHER, lambda example: [*map(len, example)], self._growth
            return map_by_length(self.losses, examples, *sizes)
        numbers: dict[tuple[int, ...], int] = {}
        inputs = [numbers.setdefault(tuple(source), len(numbers)) for source, _ in examples]
        source, targets = pad(list(numbers)).to(device_of(self.network)), [t for _, t in examples]
        return forced_losses(self.network, source, source.new_tensor(inputs), targets)

    def _embedded(self, prompt: Prompt) -> tuple[list[int], Tensor]:
        source, network = self.source(prompt), self.network
        tokens = network.to_target(self.pieces.encode([prompt.source.text])[0], source)
        pieces = torch.tensor(network.token_pieces(source))
        return tokens, network.model.get_input_embeddings().weight[pieces]

    def length(self, prompt: Prompt) -> int:
        source, draft, _ = prompt
        added = max(0, len(draft) - len(source.words))
        return len(self.pieces.encode([source.text])[0]) + added


@dataclass(repr=False, eq=False)
class PretrainedParaphraser(Paraphraser):
    """Unlike the small models, it knows words that its training did not have."""

    generator: PieceGenerator
    is_english: bool | None = None
    decoding: GeneratorDecodingSettings = field(kw_only=True)
    reads_ahead: ClassVar[int] = 64  # a sentence may take seconds

    def draw(self, texts: Sequence[str], n: int, seed: int) -> list[Draw]:
        return self.generator.draw(texts, self.decoding, n, seed)

    def _cheaper(self, n: int) -> list[Drawing]:
        return self.generator.first_draws(self.decoding, n)

    def refusal(self, text: str) -> str | None:
        return refuse_by_size(text) or self.generator.too_long(text)

    @property
    def _is_english(self) -> bool:
        """Of a model that was not trained here, all that is known is that the checks are."""
        return self.decoding.selection.enabled if self.is_english is None else self.is_english

    def _can_write(self, word: str) -> bool:
        return self.generator.can_write(word)

    def write_to(self, folder: ModelFolder) -> None:
        folder.settings["english"] = self.is_english
        self.generator.save(folder)


def load(folder: ModelFolder) -> PretrainedParaphraser:
    """A model of the method `finetune`, such as `general`."""
    with folder.reading(CARD):
        is_english = folder.settings["english"]
    decoding = folder.read_decoding(GeneratorDecodingSettings)
    generator = PieceGenerator.load(folder, precision=decoding.precision)
    generator.runtime(decoding.search)  # any fault of its files shows now
    return PretrainedParaphraser(generator, is_english, decoding=decoding)


def prompted(name: str, overrides: dict[str, Any]) -> PretrainedParaphraser:
    """The model named hf:NAME."""
    decoding, base = build_settings(PromptedDecodingSettings, overrides), Pretrained.find(name)
    config, tokenizer, prompt = base.config(), base.tokenizer(), decoding.prompt
    if config.is_encoder_decoder:
        # The public T5 paraphrasers were trained with this prefix, and BART's with none.
        usual = "paraphrase: " if "t5" in config.model_type else ""
        template = Template(tokenizer, usual if prompt is None else prompt)
    else:
        base.generator_kind()
        template = FewShot(tokenizer, prompt)
    generator = PieceGenerator(base, template=template, precision=decoding.precision)
    generator.runtime(decoding.search)
    return PretrainedParaphraser(generator, decoding=decoding)
