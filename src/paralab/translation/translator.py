"""A Hugging Face sequence-to-sequence model behind the step interface."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from paralab.decoding.ctranslate import CTranslate2
from paralab.decoding.search import Hypothesis, search
from paralab.decoding.settings import SearchSettings
from paralab.decoding.step import State
from paralab.errors import ParalabError
from paralab.nets.pieces import Pieces
from paralab.nets.pretrained import Pretrained
from paralab.nets.pretrained_decoder import PretrainedDecoder

# A translation may have this many pieces for each of its source's, and a few more.
GROWTH, EXTRA_PIECES = 3, 12
PIVOT = "{pivot}"


class Translator:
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
        weight = self.model.get_output_embeddings().weight
        logits = F.linear(states, weight, self._decoder.output_bias()).float()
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
        limits = self.limits(GROWTH * lengths + EXTRA_PIECES)
        found = self.search(
            source, limits, replace(settings or SearchSettings(), strategy="greedy")
        )
        return [self.pieces.decode(own[0].tokens) if own else None for own in found]

    def search(
        self,
        source: Any,
        limits: Tensor,
        settings: SearchSettings,
        generator: torch.Generator | None = None,
    ) -> list[list[Hypothesis]]:
        if not settings.leaves_torch:
            return search(self, source, limits, settings, generator)
        rows = zip(source["input_ids"], source["attention_mask"].bool(), strict=True)
        sources = [tokens[visible].tolist() for tokens, visible in rows]
        return self._runtime.search(sources, limits.tolist(), settings)

    @cached_property
    def _runtime(self) -> CTranslate2:
        if self._opening or not self._saved:
            raise ParalabError("This translator can run only in the runtime torch.")
        return CTranslate2(self._saved)
