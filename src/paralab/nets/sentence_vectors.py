"""A pretrained encoder's vector for each sentence: the mean of its tokens', at length 1."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm import tqdm

from paralab.errors import ParalabError
from paralab.nets.devices import best_device
from paralab.nets.pretrained import Pretrained

KIND = "AutoModel"
BATCH_SIZE = 64
MAX_TOKENS = 256


class SentenceVectors:
    def __init__(self, source: Pretrained) -> None:
        self.tokenizer = source.tokenizer()
        if source.config().is_encoder_decoder or self.tokenizer.pad_token is None:
            raise ParalabError(
                f"{source.location} is a generator. Name an encoder of sentences, such as "
                "sentence-transformers/all-MiniLM-L6-v2."
            )
        self.model = source.model(KIND).to(best_device())
        self.width: int = self.model.config.hidden_size

    def __call__(self, texts: Sequence[str], progress: bool = False) -> Tensor:
        """[texts, width], on the CPU."""
        vectors = torch.empty(len(texts), self.width)
        by_length = torch.tensor(list(map(len, texts))).argsort(stable=True)
        for batch in tqdm(by_length.split(BATCH_SIZE), "encoding", disable=not progress or None):
            vectors[batch] = self._encode([texts[i] for i in batch])
        return vectors

    @torch.no_grad()
    def _encode(self, texts: list[str]) -> Tensor:
        tokens = self.tokenizer(
            texts,
            padding=True,
            truncation=True,
            max_length=MAX_TOKENS,
            split_special_tokens=True,  # a user's "[SEP]" stays text
            return_tensors="pt",
        ).to(self.model.device)
        states = self.model(**tokens).last_hidden_state
        return F.normalize((states * tokens["attention_mask"][..., None]).sum(1)).cpu()
