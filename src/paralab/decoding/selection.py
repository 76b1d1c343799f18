from typing import NamedTuple
from paralab.data.words import Words
class Candidate(NamedTuple):
    words: Words
    score: float
    rule: str | None
def select(source, candidates, rarity, settings):
    return sorted((c for c in candidates if c.words != source), key=lambda c: -c.score)
