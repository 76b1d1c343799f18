"""The selector: a second model, which refuses the candidates that have changed the meaning."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from paralab.decoding.candidates import Candidate
from paralab.decoding.settings import SelectionSettings
from paralab.errors import ParalabError
from paralab.nets.entailment import Entailment
from paralab.nets.pretrained import Pretrained

Entails = Callable[[Sequence[tuple[str, str]]], list[float]]


@lru_cache(maxsize=2)
def load_selector(name: str) -> Entails:
    try:
        return Entailment(Pretrained.find(name))
    except ParalabError as error:
        raise ParalabError(
            f"{error} It is the selector, which --preset fast does without."
        ) from error


def first_kept(
    sources: Sequence[str],
    ranked: Sequence[Sequence[Candidate]],
    n: int,
    entails: Entails,
    settings: SelectionSettings,
) -> list[list[Candidate]]:
    """Each source's first `n` candidates that entail it and follow from it.

    They are checked in rank order, all sources together, and no further than is needed.
    """
    kept: list[list[Candidate]] = [[] for _ in sources]
    checked = [0] * len(sources)

    def next_due(i: int) -> Sequence[Candidate]:
        given_up = checked[i] - len(kept[i]) >= settings.checks
        return () if given_up else ranked[i][checked[i] : checked[i] + n - len(kept[i])]

    while due := [(i, candidate) for i in range(len(sources)) for candidate in next_due(i)]:
        # The first way refuses a detail that was dropped, which is the commoner fault.
        pairs = [(c.text, sources[i]) for i, c in due if c.standing != "forced"]
        for _ in range(2):
            found = zip(pairs, entails(pairs), strict=True)
            pairs = [
                (second, first) for (first, second), p in found if p >= settings.min_entailment
            ]
        for i, candidate in due:
            checked[i] += 1
            if candidate.standing == "forced" or (candidate.text, sources[i]) in pairs:
                kept[i].append(candidate)
    return kept
