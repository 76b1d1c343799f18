"""Frozen word vectors from a pretrained model, such as BERT."""

import torch
import torch.nn.functional as F
from torch import nn

from paralab.errors import ParalabError
from paralab.nets.pretrained import Pretrained
from paralab.nets.vocabulary import SPECIALS, WordVocabulary


@torch.no_grad()
def freeze_to(embedding: nn.Embedding, name: str, vocabulary: WordVocabulary) -> None:
    """A word takes the mean of its pieces' vectors, centred, and of length 1."""
    source = Pretrained.find(name)
    table, tokenizer = source.model("AutoModel").get_input_embeddings().weight, source.tokenizer()
    if table.shape[1] != embedding.embedding_dim:
        raise ParalabError(
            f"The vectors of {name} have {table.shape[1]} dimensions. Set --network.width to that."
        )
    for number, word in enumerate(vocabulary.words, start=SPECIALS):
        if pieces := tokenizer(word, add_special_tokens=False)["input_ids"]:
            embedding.weight[number] = F.normalize(table[pieces].mean(0) - table.mean(0), dim=0)
    embedding.requires_grad_(False)
