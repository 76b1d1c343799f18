"""A Hugging Face sequence-to-sequence model behind the step interface."""

from collections.abc import Sequence
from inspect import signature
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from paralab.decoding.search import search
from paralab.decoding.settings import SearchSettings
from paralab.nets.pieces import Pieces

# A translation may have this many pieces for each of its source's, and a few more.
GROWTH, EXTRA_PIECES = 3, 12
PIVOT = "{pivot}"


class TranslatorState(NamedTuple):
    memory: Tensor  # [rows, source length, width]
    visible: Tensor  # [rows, source length]
    cache: Any  # transformers' keys and values; None before the first step

    def select(self, rows: Tensor) -> Self:
        self.cache.reorder_cache(rows)  # in place; search never goes back to an older state
        return type(self)(self.memory[rows], self.visible[rows], self.cache)


class Translator:
    def __init__(self, model: Any, tokenizer: Any, prompt: str = "") -> None:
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
        # transformers renamed it during version 5.
        renamed = "cache" in signature(model.forward).parameters
        self._cache_name = "cache" if renamed else "past_key_values"

    def read(self, texts: Sequence[str], language: str = "") -> Any:
        """What `encode` takes. `language` is the pivot, for a prompt that leaves it open."""
        prompts = [self.prompt.replace(PIVOT, language) + text for text in texts]
        return self.tokenizer(prompts, padding=True, return_tensors="pt", verbose=False)

    def encode(self, source: Any) -> TranslatorState:
        tokens, visible = source["input_ids"], source["attention_mask"]
        memory = self.model.get_encoder()(input_ids=tokens, attention_mask=visible)[0]
        state = TranslatorState(memory, visible, None)
        for token in self._opening:
            _, state = self.step(torch.full((len(tokens),), token), state)
        return state

    def step(self, tokens: Tensor, state: TranslatorState) -> tuple[Tensor, TranslatorState]:
        output = self.model(
            encoder_outputs=BaseModelOutput(state.memory),
            attention_mask=state.visible,
            decoder_input_ids=tokens[:, None],
            use_cache=True,
            **{self._cache_name: state.cache},
        )
        logits = output.logits[:, -1].float()
        logits[:, self._banned] = -torch.inf
        return logits.log_softmax(-1), state._replace(cache=output[self._cache_name])

    def limits(self, lengths: Tensor) -> Tensor:
        """`lengths`, or what the model's positions allow if that is less."""
        return lengths.clamp(max=getattr(self.model.config, "max_position_embeddings", 1024) - 2)

    def translate(self, texts: Sequence[str], language: str = "") -> list[str | None]:
        """Greedily. A translation that runs on without ending is None."""
        source = self.read(texts, language)
        prompt_length = len(self.tokenizer.tokenize(self.prompt.replace(PIVOT, language)))
        lengths = source["attention_mask"].sum(1) - prompt_length
        limits = self.limits(GROWTH * lengths + EXTRA_PIECES)
        found = search(self, source, limits, SearchSettings("greedy"))
        return [self.pieces.decode(own[0].tokens) if own else None for own in found]
