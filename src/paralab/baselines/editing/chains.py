"""Which edits each method accepts."""

import math

import numpy as np

from paralab.baselines.editing.editor import Action, Chain, Version


class Cgmh(Chain):
    """Metropolis-Hastings (Miao et al., 2019) on the LM's probability times keyword similarity."""

    def log_target(self, version: Version) -> float:
        return version.log_probability + self.settings.keyword_power * math.log(version.keywords)

    def move(self, step: int, action: Action, empty: Version, filled: list[Version]) -> None:
        targets = np.array(list(map(self.log_target, filled)))
        total = np.logaddexp.reduce(targets)
        [drawn] = self.rng.choices(filled, np.exp(targets - total).tolist())
        # A word is drawn in proportion to the target, so only the sum over words is left in the
        # acceptance ratio. Replacing is a Gibbs step, which is always accepted.
        odds = total - self.log_target(empty)
        log_ratio = {"replace": 0.0, "insert": odds, "delete": -odds}[action]
        if self.rng.random() < math.exp(min(0, log_ratio)):
            self.visited.append(empty if action == "delete" else drawn)

    def merit(self, version: Version) -> float:
        """The sooner the better, once it is far enough from the source."""
        return (version.bleu <= self.settings.max_bleu) / (1 + self.visited.index(version))


class Upsa(Chain):
    """Simulated annealing (Liu et al., 2020) on fluency, keyword similarity and novelty."""

    offers_source_words = True

    def merit(self, version: Version) -> float:
        meaning = version.keywords**self.settings.keyword_power
        return version.fluency * meaning * (1.01 - version.bleu) / 1.01

    def move(self, step: int, action: Action, empty: Version, filled: list[Version]) -> None:
        weights = [self.merit(version) + 1e-300 for version in filled]
        drawn = empty if action == "delete" else self.rng.choices(filled, weights)[0]
        loss = self.merit(self.current) - self.merit(drawn)
        temperature = self.settings.temperature * (1 - step / self.settings.steps)
        if loss <= -temperature * math.log(1 - self.rng.random()):
            self.visited.append(drawn)
