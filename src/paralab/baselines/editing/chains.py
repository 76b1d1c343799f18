"""Which edits each method accepts."""

import math

import numpy as np

from paralab.baselines.editing.editor import Action, Chain, Version


class Cgmh(Chain):
    """Metropolis-Hastings (Miao et al., 2019) on the LM's probability times keyword similarity."""

    def move(self, step: int, action: Action, empty: Version, filled: list[Version]) -> None:
        targets = list(map(self.log_target, filled))
        [drawn] = self.rng.choices(filled, _shares(targets))
        # A word is drawn in proportion to the target, so only the sum over words is left in the
        # acceptance ratio. Replacing is a Gibbs step, which is always accepted.
        odds = np.logaddexp.reduce(targets) - self.log_target(empty)
        log_ratio = {"replace": 0.0, "insert": odds, "delete": -odds}[action]
        if self.rng.random() < math.exp(min(0, log_ratio)):
            self.visited.append(empty if action == "delete" else drawn)

    def merit(self, version: Version) -> float:
        """The sooner the better, once it is far enough from the source."""
        return (version.bleu <= self.settings.max_bleu) / (1 + self.visited.index(version))


class Upsa(Chain):
    """Simulated annealing (Liu et al., 2020) on fluency, keyword similarity and novelty."""

    offers_source_words, weighs_deleted_words = True, False

    def merit(self, version: Version) -> float:
        return math.exp(self._per_word(version))

    def move(self, step: int, action: Action, empty: Version, filled: list[Version]) -> None:
        drawn = empty
        if action != "delete":
            [drawn] = self.rng.choices(filled, _shares(list(map(self._log_score, filled))))
        loss = self._per_word(self.current) - self._per_word(drawn)
        temperature = self.settings.temperature * (1 - step / self.settings.steps)
        if loss <= -temperature * math.log(1 - self.rng.random()):
            self.visited.append(drawn)

    def _log_score(self, version: Version) -> float:
        return self.log_target(version) + math.log((1.01 - version.bleu) / 1.01)

    def _per_word(self, version: Version) -> float:
        return self._log_score(version) / (len(version.words) + 1)


def _shares(logarithms: list[float]) -> list[float]:
    return [math.exp(value - max(logarithms)) for value in logarithms]
