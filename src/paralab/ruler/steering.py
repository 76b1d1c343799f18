"""The rules that a user insists on or forbids, for one request."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from paralab.data.words import Words, split_words
from paralab.decoding.candidates import Candidate
from paralab.errors import ParalabError
from paralab.ruler.rule import Rule
from paralab.ruler.rulebook import Entry


class Steering(NamedTuple):
    forced: Sequence[Rule] = ()
    banned: Sequence[Rule] = ()

    @classmethod
    def parse(cls, forced: Sequence[str], banned: Sequence[str]) -> Self:
        """Each is a rule or a line of a rulebook, and need not be in the model's."""
        steering = cls(list(map(_parse, forced)), list(map(_parse, banned)))
        if both := set(steering.forced) & set(steering.banned):
            raise ParalabError(f"The rule '{both.pop()}' is both forced and banned. Choose one.")
        return steering

    def bans(self, source: Words, output: Words) -> bool:
        """PG_β knows the commonest rewrites by itself, so a ban is on outputs, however made."""
        return any(rule.explains(source, output) for rule in self.banned)

    def allowed(self, source: Words, candidates: Sequence[Candidate]) -> list[Candidate]:
        wanted = (c for c in candidates if c.rule or not self.forced)
        return [c for c in wanted if not (self.banned and self.bans(source, split_words(c.text)))]


def _parse(text: str) -> Rule:
    try:
        return Entry.parse(text).rule
    except ParalabError as error:
        raise ParalabError(
            f"{text!r} is not a rule: {error}. Write it as 'how do i $1 -> how can i $1', and in "
            "a shell use single quotes."
        ) from error
