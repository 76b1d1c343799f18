"""The size of a network."""

from dataclasses import dataclass

from paralab.settings import require, require_at_least


@dataclass
class NetworkSettings:
    """A Transformer over words.

    Args:
        vocabulary: How many of the commonest words it can write; it copies the others.
        min_clusters: A word joins the vocabulary only if this many clusters use it.
        max_words: The longest sentence, in words and punctuation marks, to learn from or reword.
        width: The size of each word's vector.
        heads: Attention heads; they must divide the width.
        encoder_layers: Layers of the encoder.
        decoder_layers: Layers of the decoder.
        feedforward: The inner size of each layer.
        dropout: The share of each layer's output that is dropped in training.
    """

    vocabulary: int = 3000
    min_clusters: int = 12
    max_words: int = 60
    width: int = 128
    heads: int = 4
    encoder_layers: int = 2
    decoder_layers: int = 2
    feedforward: int = 384
    dropout: float = 0.0

    def __post_init__(self) -> None:
        require_at_least(1, self, but=["dropout"])
        require(0 <= self.dropout < 1, "dropout must be at least 0 and below 1")
        require(self.width % self.heads == 0, "heads must divide width")
        require(self.width % 2 == 0, "width must be even")
