"""The bottleneck of SEPARATOR, or of its plainer kin."""

from dataclasses import dataclass, field
from typing import Literal

from paralab.nets.settings import NetworkSettings
from paralab.settings import require, require_at_least
from paralab.training.settings import StageSettings


@dataclass
class SeparatorSettings:
    """A network whose decoder sees one vector.

    Args:
        bottleneck: With separated, the vector is a Gaussian meaning and a quantised form. With the
            others there is no exemplar: an autoencoder, a VAE or a VQ-VAE.
        heads: Heads of the pooling; they must divide the network's width.
        form_heads: Those of them that hold the form.
        groups: Parts of the quantised vector, each with its own codes.
        codes: Codes in each group.
        kl_warm_up: The KL term weighs nothing for this many batches, and 1 after twice as many.
        masking: The share of the decoder's input words that training hides.
        embeddings: A Hugging Face model whose word vectors are used, frozen. With null, they
            are learned.
        predictor: The stage that learns to predict a paraphrase's form codes.
        predictor_width: The inner size of that predictor.
    """

    bottleneck: Literal["separated", "none", "gaussian", "quantised"] = "separated"
    heads: int = 8
    form_heads: int = 2
    groups: int = 4
    codes: int = 256
    kl_warm_up: int = 400
    masking: float = 0.2
    embeddings: str | None = None
    predictor: StageSettings = field(default_factory=lambda: StageSettings(steps=200))
    predictor_width: int = 512

    def __post_init__(self) -> None:
        require_at_least(1, self, but=["masking"])
        require(0 <= self.masking < 1, "masking must be at least 0 and below 1")
        require(self.form_heads < self.heads, "form_heads must be below heads")

    def quantised_width(self, size: NetworkSettings) -> int:
        """It also checks that the vector can be cut up as is asked."""
        require(size.width % self.heads == 0, "separator.heads must divide network.width")
        heads = {"separated": self.form_heads, "quantised": self.heads}.get(self.bottleneck, 0)
        width = heads * size.width // self.heads
        require(width % self.groups == 0, f"separator.groups must divide {width} dimensions")
        return width
