"""A Transformer that gives each token a logit."""

from torch import Tensor, nn

from paralab.nets.encoder import Encoder
from paralab.nets.settings import NetworkSettings


class Tagger(nn.Module):
    def __init__(self, tokens: int, size: NetworkSettings, prior: float) -> None:
        """Before training, every token has the logit `prior`."""
        super().__init__()
        self.encoder = Encoder(tokens, size)
        self.head = nn.Linear(size.width, 1)
        nn.init.zeros_(self.head.weight)
        nn.init.constant_(self.head.bias, prior)

    def forward(self, tokens: Tensor) -> Tensor:
        """[batch, length] -> [batch, length]."""
        return self.head(self.encoder(tokens))[..., 0].float()
