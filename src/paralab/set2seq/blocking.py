"""A soft form of Dynamic Blocking (Niu et al. 2021), which steers a search off the input's wording.

Theirs bans, at random, the word that follows in the input. Here any other word earns a bonus, until
the output has enough pairs of words that the input lacks. So the beam itself finds where a change
costs least, and may copy the rest.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Self
from unicodedata import category

import torch
import torch.nn.functional as F
from torch import Tensor

from paralab.inference.search import Hypothesis, State, Stepper
from paralab.models.vocabulary import Pieces, pad

SPACES = "▁Ġ"  # how SentencePiece and byte-level BPE mark a word's first piece
# Any sentence can take one of these, and is then no more reworded than it was.
FILLERS = frozenset({"a", "an", "the", "and", "so"})
PLAIN = ("Ll", "Lo", "Lm", "Mn", "Mc")  # Unicode's letters that are no capitals, and their accents
NO_WORD, OPENING = 0, 1
ONE_CHANGE = 2  # the new pairs that a changed word makes
NEW_SHARE = 0.6  # those that earn the bonus at novelty 1, over the input's words
LEAN = 5.0  # towards the input's next piece, in log-probability, once a single change is made


class Spellings(NamedTuple):
    """Of each piece."""

    words: Tensor  # a number for the word that it opens, in any case; or NO_WORD
    marked: Tensor  # whether it has a capital, a digit or a sign that no rewording needs

    @staticmethod
    @lru_cache(maxsize=4)
    def of(pieces: Pieces, device: torch.device) -> "Spellings":
        words, marked, numbers = [NO_WORD] * pieces.size, [False] * pieces.size, dict[str, int]()
        for spelling, piece in pieces.ids.items():
            text = spelling.lstrip(SPACES)
            if text != spelling and text[:1].isalnum() and text.lower() not in FILLERS:
                words[piece] = numbers.setdefault(text.lower(), OPENING + 1 + len(numbers))
            is_plain = text == "I" or all(category(c) in PLAIN or c in ",'-" for c in text)
            marked[piece] = not (is_plain or piece == pieces.end)
        return Spellings(torch.tensor(words, device=device), torch.tensor(marked, device=device))


class BlockingState(NamedTuple):
    inner: State
    inputs: Tensor  # [rows]: whose hypothesis each row is
    latest: Tensor  # [rows]: the number of its last word
    wanted: Tensor  # [rows]: the new pairs that can still earn the bonus

    def select(self, rows: Tensor) -> Self:
        return type(self)(self.inner.select(rows), *(part[rows] for part in self[1:]))


class Blocking:
    """`model`, for one search over `texts`, with a `bonus` on log-probabilities.

    A marked piece that the input lacks loses as much. It is a new name or a respelling, which the
    checks would refuse, and such hypotheses would fill the beam.

    At novelty 0 it seeks a single change. A hypothesis that has made it ends greedily, so that the
    beam holds as many different changes as it has places.
    """

    def __init__(
        self,
        model: Stepper,
        pieces: Pieces,
        texts: Sequence[str],
        bonus: float,
        novelty: float,
        device: torch.device,
    ) -> None:
        self.model, self.start_token, self.end_token = model, model.start_token, model.end_token
        self.bonus, (self.words, marked) = bonus, Spellings.of(pieces, device)
        encoded, share = pieces.encode(texts), NEW_SHARE * math.sqrt(novelty)
        words = [list(filter(None, self.words[row].tolist())) for row in encoded]
        self.sources = pad([[OPENING, *row, NO_WORD] for row in words]).to(device)
        self.wanted = [max(ONE_CHANGE, math.ceil(share * len(row))) for row in words]
        self.is_single = not novelty
        # Plus 1, which leaves 0 to padding.
        self.pieces = pad([[p + 1 for p in (*row, pieces.end)] for row in encoded]).to(device)
        self.unwanted = marked.repeat(len(texts), 1)
        for unwanted, row in zip(self.unwanted, encoded, strict=True):
            unwanted[row] = False
        self.capitalised = torch.tensor([text[:1].isupper() for text in texts], device=device)

    def encode(self, source: Any) -> BlockingState:
        wanted = self.sources.new_tensor(self.wanted)
        inputs = torch.arange(len(wanted), device=wanted.device)
        return BlockingState(self.model.encode(source), inputs, self.sources[:, 0], wanted)

    def step(self, tokens: Tensor, state: BlockingState) -> tuple[Tensor, BlockingState]:
        scores, inner = self.model.step(tokens, state.inner)
        words, sources = self.words[tokens], self.sources[state.inputs]
        is_new = (words != NO_WORD) & (_followers(sources, state.latest) != words[:, None]).all(1)
        latest, wanted = words.where(words != NO_WORD, state.latest), state.wanted - is_new.long()
        earning = (wanted > 0)[:, None].repeat(1, int(self.words.max()) + 1)
        earning.scatter_(1, _followers(sources, latest), False)[:, NO_WORD] = False

        opens = (tokens == self.start_token) & self.capitalised[state.inputs]
        unwanted = self.unwanted[state.inputs] & ~opens[:, None]
        steer = self.bonus * earning[:, self.words].float().masked_fill_(unwanted, -1)
        scores = scores + F.pad(steer, (0, scores.shape[1] - steer.shape[1]))
        if self.is_single:
            copied = _followers(self.pieces[state.inputs], tokens + 1)
            lean = F.pad(torch.zeros_like(scores), (1, 0)).scatter_(1, copied, LEAN)[:, 1:]
            best = (scores + lean).argmax(1, keepdim=True)
            barred = (wanted <= 0)[:, None].repeat(1, scores.shape[1]).scatter_(1, best, False)
            scores = scores.masked_fill(barred, -torch.inf)
        return scores, BlockingState(inner, state.inputs, latest, wanted)

    def settle(self, found: list[list[Hypothesis]]) -> list[list[Hypothesis]]:
        """Less all the bonus that could be earned, which leaves a penalty on what was not."""
        return [
            [h._replace(log_probability=h.log_probability - self.bonus * wanted) for h in beam]
            for beam, wanted in zip(found, self.wanted, strict=True)
        ]


def _followers(sources: Tensor, latest: Tensor) -> Tensor:
    """What comes after `latest` in each row, among zeros."""
    return sources[:, 1:] * (sources[:, :-1] == latest[:, None])
