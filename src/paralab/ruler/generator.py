"""PG_α and PG_β (Eq. 12, 17): generators that read a sentence and a draft, T(r, X)."""

import random
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, Literal

from paralab.config import build_settings, require
from paralab.data.pairs import Pair, TextPair
from paralab.data.text_datamodule import ParaphraseDataModule, TextBatch, TextDataModule
from paralab.inference.generator import Prompt, TextGenerator, WordGenerator
from paralab.inference.guard import Guard
from paralab.inference.pretrained import PieceGenerator
from paralab.model_folder import ModelFolder
from paralab.models.lora import T5_LAYERS
from paralab.models.transformer import CopyTransformer, NetworkSettings
from paralab.models.vocabulary import WordVocabulary
from paralab.ruler.paraphraser import RulerParaphraser
from paralab.ruler.rule import Rule
from paralab.ruler.rulebook import Entry, Rulebook
from paralab.ruler.settings import RuleDecodingSettings
from paralab.text.sentence import Sentence
from paralab.text.words import Words, word_pairs
from paralab.training.generator import GeneratorModule
from paralab.training.module import Vocabularies

# In a pair that is not loose: the lesser side's content over the greater's.
LEAST_BALANCE = 0.8
LOOSE_SAMPLES = 24


class Generator(GeneratorModule):
    """Without rules it is PG_α, which the evaluator asks. With them it is PG_β, the paraphraser.

        beta = Generator(rules=["how do i $1 -> how can i $1"], pretrained="google/flan-t5-small")
        Trainer(max_steps=700).fit(beta, data)
        beta.save("my-ruler")

    Args:
        rules: A Rulebook, or its lines.
        pretrained: What to fine-tune: `general`, or a Hugging Face model by name or folder,
            sequence-to-sequence or decoder-only. Without one, a Transformer with a copy gate
            learns from scratch.
        start_from: A trained Generator, whose network, vocabulary and weights it starts with.
        hints: PG_β learns from the draft that is `closest` to the target, or from the `best`
            rule's, as in the paper.
        hinted: The share of pairs that are offered a draft. With 0 the model has no rules.
        mark_loose: Tell PG_β which pairs are loose: those whose sides differ in their amount of
            content, or in names, numbers or negations. By default, only if it is pretrained.
        pieces: How many of the commonest pieces a sequence-to-sequence model can write, beside
            its input's.
        lora: Train only a LoRA of this rank on the pretrained model. With 0, train all of it.
        dropout: Fine-tune a pretrained model with its own dropout.
        network: Changes to the settings of that name, as in {"width": 256}.
        decoding: Changes to how the trained model writes, as in {"search.width": 16}.
        learning_rate: By default 3e-3, or 8e-4 for a pretrained model.
        weight_decay: By default 0.05, or 0 for a pretrained model.
    """

    method = "ruler"
    pretrained: str | None
    lora: int
    decoding: RuleDecodingSettings
    decoding_settings = RuleDecodingSettings

    def __init__(
        self,
        rules: Iterable[Entry | str] | None = None,
        pretrained: str | Path | None = None,
        *,
        start_from: "Generator | None" = None,
        hints: Literal["closest", "best"] = "closest",
        hinted: float = 0.5,
        mark_loose: bool | None = None,
        pieces: int = 6000,
        lora: int = 0,
        dropout: bool = False,
        network: Mapping[str, Any] | None = None,
        decoding: Mapping[str, Any] | None = None,
        learning_rate: float | None = None,
        weight_decay: float | None = None,
    ) -> None:
        # The hyperparameters are these variables, as they stand when the base class starts.
        if start_from:
            require(
                (not pretrained or str(pretrained) == start_from.pretrained)
                and (not network or build_settings(NetworkSettings, network) == start_from.size),
                "pretrained and network must be those of start_from, or be left out",
            )
            pretrained, network = start_from.pretrained, start_from.hparams["network"]
            require(lora in (0, start_from.lora), "lora must be that of start_from, or be left out")
            lora = start_from.lora
        pretrained = str(pretrained) if pretrained else None
        mark_loose = bool(pretrained and rules is not None) if mark_loose is None else mark_loose
        learning_rate = (8e-4 if pretrained else 3e-3) if learning_rate is None else learning_rate
        weight_decay = (0.0 if pretrained else 0.05) if weight_decay is None else weight_decay
        super().__init__(network, decoding, learning_rate=learning_rate, weight_decay=weight_decay)

        require(hints in ("closest", "best"), "hints must be closest or best")
        require(lora >= 0 and bool(pretrained or not lora), "lora is a pretrained model's rank")
        require(0 <= hinted <= 1, "hinted must be from 0 to 1")
        require(not isinstance(rules, str | Path), "rules must be a Rulebook or a list of lines")
        self.rules = rules if rules is None or isinstance(rules, Rulebook) else Rulebook(rules)
        self.pretrained, self.pieces, self.dropout = pretrained, pieces, dropout
        self.hints, self.hinted, self.mark_loose, self.lora = hints, hinted, mark_loose, lora
        samples = {"loose": LOOSE_SAMPLES if mark_loose else 0}
        self.decoding = build_settings(RuleDecodingSettings, samples, decoding or {})
        if start_from:
            self._start_from(start_from)

    @property
    def stage_name(self) -> str:
        return "pg_alpha" if self.rules is None else "pg_beta"

    def read_vocabularies(self, data: ParaphraseDataModule) -> Vocabularies:
        vocabularies = super().read_vocabularies(data)
        if self.pretrained:
            start = PieceGenerator.find(self.pretrained)
            source, name = start.base, self.pretrained if start.adapter else str(start.base)
            common = PieceGenerator.common_pieces(source, data.paired(), self.pieces)
            vocabularies |= {"pretrained": name, "pieces": common}
        return vocabularies

    def build(self, vocabularies: Vocabularies) -> None:
        self._base = vocabularies.get("pretrained", ""), vocabularies.get("pieces")
        super().build(vocabularies)

    def build_generator(self, vocabulary: WordVocabulary) -> TextGenerator:
        if not self.pretrained:
            return WordGenerator(CopyTransformer(len(vocabulary), self.size), vocabulary)
        name, common = self._base
        generator = PieceGenerator.find(name, common=common, spelling=vocabulary.spelling)
        targets = T5_LAYERS if "t5" in generator.config.model_type else ()
        return generator.to_fine_tune(self.dropout, self.lora, targets)

    def lengths(self, data: TextDataModule, pairs: Sequence[TextPair]) -> list[tuple[int, int]]:
        """A draft doubles some of a pretrained model's sources, and padding the others is dear."""
        if not self.pretrained:
            return data.lengths(pairs)
        return [(len(source), len(target)) for source, target in self.encode(TextBatch.of(pairs))]

    def prompt(self, source: Sentence, target: Sentence, pair: Pair, rng: random.Random) -> Prompt:
        draft = self.draft(pair, rng)
        if self.training and self.mark_loose and is_loose(source, target, self.vocabulary):
            return Prompt(source, source.words, loose=True)
        return Prompt(source, draft)

    def draft(self, pair: Pair, rng: random.Random) -> Words:
        """Or the source, for none. Validation gets the draft of use, which knows no target."""
        if self.rules is None:
            return partial_draft(pair, rng) if self.training else pair.source
        if not self.training:
            return chosen_draft(self.rules, pair.source) if self.hinted else pair.source
        # Some pairs get none, or the lack of one would say that no rule's form is wanted.
        offered = rng.random() < self.hinted
        return rule_draft(self.rules, pair, self.hints) if offered else pair.source

    def paraphraser(self) -> RulerParaphraser:
        rules = self.rules if self.rules and self.hinted else Rulebook([])
        words = self.vocabulary
        return RulerParaphraser(words, self.size, self.generator, rules, decoding=self.decoding)

    def checkpoint_state(self) -> dict[str, Any]:
        rows = None if self.rules is None else self.rules.to_rows()
        return super().checkpoint_state() | {"rules": rows}

    def restore_state(self, state: dict[str, Any]) -> None:
        """Rules that it was given stay."""
        super().restore_state(state)
        if self.rules is None and state["rules"] is not None:
            self.rules = Rulebook.from_rows(state["rules"])

    @classmethod
    def load(cls, folder: ModelFolder) -> RulerParaphraser:
        """For a subclass with a network of its own."""
        model: Any = super().load(folder)
        model.rules = Rulebook.load(folder)
        return model

    def _start_from(self, trained: "Generator") -> None:
        trained.require_built()
        self._rebuild(trained.vocabularies or {})
        self.network.load_state_dict(trained.network.state_dict())
        self.trained_on = trained.trained_on


def partial_draft(pair: Pair, rng: random.Random) -> Words:
    """For PG_α's training: the source, with none, some or all of the target's edits made.

    Its loss has to fall as a draft nears the target, or every reward is noise.
    """
    if rng.random() < 0.15:
        return pair.source
    share = rng.uniform(0.4, 1.0)
    draft: Words = ()
    edits = SequenceMatcher(None, pair.source, pair.target, autojunk=False).get_opcodes()
    for _, i, i_end, j, j_end in edits:
        draft += pair.target[j:j_end] if rng.random() < share else pair.source[i:i_end]
    return draft


def rule_draft(rules: Rulebook, pair: Pair, hints: str) -> Words:
    """For PG_β's training: the draft of a rule from another cluster, or else the source.

    The `best` rule (Eq. 17) seldom resembles the target, so the generator learns to ignore it.
    The `closest` one, given only if it is closer than the source, teaches it to follow rules.
    """
    offered = rules.drafts(pair.source)
    drafts = (words for entry, words in offered if rules.origins.get(entry.rule) != pair.cluster)
    if hints == "best":
        return next(drafts, pair.source)
    wanted = word_pairs(pair.target)

    def closeness(draft: Words) -> int:
        return len(word_pairs(draft) & wanted) - len(word_pairs(draft) - wanted)

    return max([pair.source, *drafts], key=closeness)


def chosen_draft(rules: Rulebook, source: Words) -> Words:
    """Eq. 18: what PG_β is given in use."""
    draft = rules.choose(source)
    if draft and isinstance(rule := draft.entry.rule, Rule):
        return rule.closed(source).transform(source) or source
    return draft.words if draft else source


def is_loose(source: Sentence, target: Sentence, vocabulary: WordVocabulary) -> bool:
    """Whether one side adds or omits a detail, as in half of Quora's pairs.

    A PG_β that is told so writes faithfully unless it is asked not to, and its loose outputs
    still show which words other people's paraphrases would have.
    """
    less, more = sorted(sum(map(vocabulary.rarity, side.words)) for side in (source, target))
    return less < LEAST_BALANCE * more or bool(Guard(source.text).changed_fact(target.text))
