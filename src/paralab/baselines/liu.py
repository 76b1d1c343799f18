"""Liu et al. (2020): paraphrases from bilingual text, by a content code that has no language.

A sentence's content and an exemplar's style go to either language's decoder. Training translates.
A paraphrase is a sentence decoded into its own language, in another's style.
"""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from difflib import SequenceMatcher
from heapq import nlargest
from itertools import groupby
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.func import functional_call

from paralab.config import StageSettings, build_settings, require, require_at_least
from paralab.data.bitext import read_bitext, sample_bitext
from paralab.data.dataset import Dataset
from paralab.data.pairs import Pair, TextPair
from paralab.data.text_datamodule import ParaphraseDataModule, TextBatch
from paralab.errors import ParalabError
from paralab.inference.generator import PlainGenerator, Prompt
from paralab.inference.search import search
from paralab.inference.settings import GeneratorDecodingSettings, SearchSettings
from paralab.models.copying import CopyGate, Rows, WordNetwork
from paralab.models.separator import Gaussian, Pooling, halves, packed
from paralab.models.transformer import CopyDecoder, DecoderState, Encoder, NetworkSettings
from paralab.models.vocabulary import EOS, PAD, SEP, SLOTS, SPECIALS, UNK, WordVocabulary, pad
from paralab.text.sentence import Sentence
from paralab.text.words import Words
from paralab.training.generator import GeneratorBaselineSettings, GeneratorModule
from paralab.training.module import Vocabularies
from paralab.training.report import finish
from paralab.training.run import Run
from paralab.training.trainer import fit

OWN, PIVOT = range(2)
STYLE_WORDS = 200  # the commonest of both languages; an exemplar's others are masked
STYLE_WIDTH, KL_WARM_UP = 16, 1000
MASK = "\N{BLACK SQUARE}"
EXEMPLARS, NEAREST = 1000, 3  # that a model holds, and that it tries for an input


@dataclass
class ObjectiveSettings:
    """What training asks for beside translation.

    Args:
        adversary: The weight of hiding the content's language from the discriminator.
        cycle: The share of a batch that is also translated by the model, and must be restored.
        denoising: The share that must be restored from a damaged copy, in the same language.
        masking: The share of the common words that an exemplar, or such a copy, loses.
    """

    adversary: float = 1.0
    cycle: float = 0.5
    denoising: float = 0.5
    masking: float = 0.3

    def __post_init__(self) -> None:
        require_at_least(0, self)
        require(max(self.cycle, self.denoising, self.masking) <= 1, "a share must be at most 1")


@dataclass
class Settings(GeneratorBaselineSettings):
    """Liu et al.'s model without its fine-tuning. Of --data it takes only exemplars of style.

    Args:
        pairs_from: Line-aligned files, by their path without its ending, as in corpus/train for
            corpus/train.en and corpus/train.de. Only the sample needs none.
        language: The ending of the file that is in the language of --data.
        pivot: That of the other.
        objective: What training asks for beside translation.
    """

    pairs_from: str | None = None
    language: str = "en"
    pivot: str = "de"
    stage: StageSettings = field(default_factory=lambda: StageSettings(batch_size=32))
    objective: ObjectiveSettings = field(default_factory=ObjectiveSettings)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.language != self.pivot, "language and pivot must differ")

    def other_pairs(self, dataset: Dataset) -> Dataset:
        if self.pairs_from is not None:
            files = self.pairs_from, self.language, self.pivot
            return read_bitext(*files, path_flag="--pairs_from").as_dataset()
        if not dataset.synthetic:
            raise ParalabError(
                "liu learns from translations. Name them with --pairs_from, as in corpus/train "
                "for corpus/train.en and corpus/train.de."
            )
        return replace(sample_bitext().as_dataset(), name="sample-rot13", synthetic=True)


@dataclass
class State(Rows):
    language: Tensor  # the same in every row
    style: Tensor
    decoder: DecoderState


class Bilingual(WordNetwork):
    def __init__(self, tokens: int, size: NetworkSettings, objective: ObjectiveSettings) -> None:
        super().__init__()
        self.objective, self.first_slot, width = objective, tokens - SLOTS, size.width
        self.content = Encoder(tokens, size)
        self.style = Encoder(SPECIALS + STYLE_WORDS, replace(size, encoder_layers=1))
        self.pooling, self.narrow = Pooling(width, size.heads), nn.Linear(width, STYLE_WIDTH)
        self.latent, self.widen = Gaussian(STYLE_WIDTH, KL_WARM_UP), nn.Linear(STYLE_WIDTH, width)
        self.decoders: Any = nn.ModuleList(CopyDecoder(tokens, size) for _ in (OWN, PIVOT))
        self.discriminator = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1))

    def encode(self, source: Tensor) -> State:
        """A row is a sentence, [SEP] and an exemplar, to be decoded into their own language."""
        sentence, exemplar = halves(source)
        return self.start(sentence, self.content(sentence), self.style_of(exemplar)[0], OWN)

    def start(self, tokens: Tensor, content: Tensor, style: Tensor, language: int) -> State:
        languages = torch.full((len(tokens),), language, device=tokens.device)
        return State(languages, style, self.decoders[language].state(tokens, content))

    def predict(self, tokens: Tensor, state: State) -> tuple[CopyGate, State]:
        decoder = self.decoders[int(state.language[0])]
        x = decoder.placed(self.content.embed(tokens), state.decoder) + state.style[:, None]
        prediction, following = decoder.decode(x, state.decoder, self.content.embedding)
        return prediction, replace(state, decoder=following)

    def style_of(self, exemplar: Tensor) -> tuple[Tensor, Tensor]:
        """Its vector, and the KL term. A run of masked words counts as one."""
        real, masked = exemplar != PAD, (exemplar >= SPECIALS + STYLE_WORDS) | (exemplar == UNK)
        masked |= real & (exemplar >= self.first_slot)
        if self.training:
            masked |= real & (torch.rand_like(exemplar, dtype=torch.float) < self.objective.masking)
        kept = real & ~(masked & F.pad(masked[:, :-1], (1, 0)))
        tokens = packed(exemplar.masked_fill(masked, UNK), kept)
        style, kl = self.latent(self.narrow(self.pooling(self.style(tokens), tokens != PAD)))
        return self.widen(style), kl

    def translation(self, source: Tensor, target: Tensor, into: int) -> dict[str, Tensor]:
        """The losses of one direction. Outside training there is no exemplar, but a mean style."""
        content, real = self.content(source), target != PAD
        style, kl = self.style_of(target)
        if not self.training:
            style = self.widen.bias.expand_as(style)
        losses = self.losses(self.start(source, content, style, into), target)
        parts = {"translation": losses.sum() / real.sum(), "kl": kl.mean()}
        return parts | self._adversarial(content[source != PAD], 1 - into)

    def translated(self, source: Tensor, exemplar: Tensor, into: int) -> Tensor:
        with torch.no_grad():
            state = self.start(source, self.content(source), self.style_of(exemplar)[0], into)
        found = search(self, state, (source != PAD).sum(1) + 4, SearchSettings("greedy"))
        return pad([[*(own[0].tokens if own else []), EOS] for own in found]).to(source.device)

    def damaged(self, source: Tensor) -> Tensor:
        """With some of its common words left out, so that the style must supply them."""
        common = (source >= SPECIALS) & (source < min(SPECIALS + STYLE_WORDS, self.first_slot))
        lost = common & (torch.rand_like(source, dtype=torch.float) < self.objective.masking)
        return packed(source, (source != PAD) & ~lost)

    def restoration(self, version: Tensor, source: Tensor, language: int) -> Tensor:
        """The loss of `source`, given its own style and the content of another version of it."""
        state = self.start(version, self.content(version), self.style_of(source)[0], language)
        lost = (source >= self.first_slot) & (source[:, :, None] != version[:, None]).all(2)
        return self.losses(state, source.masked_fill(lost, UNK)).sum() / (source != PAD).sum()

    def _adversarial(self, content: Tensor, language: int) -> dict[str, Tensor]:
        """One loss teaches only the discriminator, and the other only the encoder. That seeks
        even odds: seeking the wrong answer, it would only swap the two languages' places."""
        frozen = {name: own.detach() for name, own in self.discriminator.named_parameters()}
        guess = self.discriminator(content.detach()).float()
        fooled = functional_call(self.discriminator, frozen, content).float()
        truth = torch.full_like(guess, language)
        return {
            "discriminator": F.binary_cross_entropy_with_logits(guess, truth),
            "adversary": F.binary_cross_entropy_with_logits(fooled, torch.full_like(truth, 0.5)),
            "language_told": ((guess > 0) == truth).float().mean(),
        }


class StyledGenerator(PlainGenerator):
    """A draft is an exemplar. Without one, it takes the nearest of those that it holds."""

    def __init__(self, network: Bilingual, vocabulary: WordVocabulary) -> None:
        super().__init__(network, vocabulary)
        self.exemplars: list[Words] = []

    def source(self, prompt: Prompt) -> list[int]:
        return [*super().source(prompt), SEP, *self.vocabulary.encode(prompt.draft, ()), EOS]

    def rare_words(self, prompt: Prompt) -> list[str]:
        return self.vocabulary.rare_words(prompt.source.words)

    def prompts(
        self, sentences: Sequence[Sentence], settings: GeneratorDecodingSettings
    ) -> list[dict[Prompt, float]]:
        return [{Prompt(s, draft): 1.0 for draft in self._nearest(s.words)} for s in sentences]

    def _nearest(self, words: Words) -> list[Words]:
        own = masked(words, self.vocabulary)
        matcher = SequenceMatcher(None, b=own, autojunk=False)

        def likeness(exemplar: Words) -> float:
            matcher.set_seq1(exemplar)
            return matcher.ratio()

        return nlargest(NEAREST, (e for e in self.exemplars if e != own), key=likeness) or [own]


def masked(words: Words, vocabulary: WordVocabulary) -> Words:
    """All that the style encoder sees of a sentence."""
    runs = groupby(words, set(vocabulary.words[:STYLE_WORDS]).__contains__)
    return tuple(word for is_common, run in runs for word in (run if is_common else [MASK]))


class Liu(GeneratorModule):
    """Learns from a DataModule whose `pairs_from` has sentences beside their translations.

    Args:
        objective: Changes to the settings of that name, as in {"cycle": 0}.
        options: Those of a GeneratorModule.
    """

    method = "liu"
    generator: StyledGenerator

    def __init__(self, objective: Mapping[str, float] | None = None, **options: Any) -> None:
        super().__init__(**options)
        self.objective = build_settings(ObjectiveSettings, objective or {})

    def read_vocabularies(self, data: ParaphraseDataModule) -> Vocabularies:
        if not data.pairs_from:
            raise ParalabError("Liu learns from translations. Give the DataModule `pairs_from`.")
        vocabulary = WordVocabulary(super().read_vocabularies(data)["words"])
        forms = Counter(masked(words, vocabulary) for words in data.unpaired().texts)
        exemplars = [" ".join(form) for form, _ in forms.most_common(EXEMPLARS)]
        return {"words": vocabulary.spellings, "exemplars": exemplars}

    def build(self, vocabularies: Vocabularies) -> None:
        super().build(vocabularies)
        self.generator.exemplars = [tuple(form.split()) for form in vocabularies["exemplars"]]

    def build_generator(self, vocabulary: WordVocabulary) -> StyledGenerator:
        return StyledGenerator(Bilingual(len(vocabulary), self.size, self.objective), vocabulary)

    def training_pairs(self, data: ParaphraseDataModule, rng: random.Random) -> list[TextPair]:
        pairs = [Pair(own[OWN], own[PIVOT], i) for i, own in enumerate(data.paired().clusters)]
        return data.paired().as_text(rng.sample(pairs, len(pairs)))

    def encode(self, batch: TextBatch, rng: random.Random | None = None) -> list[Any]:
        """A source and a target into the pivot language, and then those of the way back."""

        def example(source: Words, target: Words) -> tuple[list[int], list[int]]:
            tokens = self.vocabulary.encode(target, self.vocabulary.rare_words(source))
            return self.vocabulary.encode_alone(source), [*tokens, EOS]

        return [(*example(own, pivot), *example(pivot, own)) for own, pivot, _ in batch.pairs]

    def forward(self, source: Tensor, target: Tensor, *more: Tensor) -> Tensor:
        ways = {PIVOT: (source, target), OWN: more}
        there, back = (self.network.translation(*pair, into) for into, pair in ways.items())
        mean = {name: (there[name] + back[name]) / 2 for name in there}
        self.language_told = mean["language_told"]
        if not self.training:
            return mean["translation"]
        loss = mean["translation"] + mean["kl"] + mean["discriminator"]
        sentences, translations = ways[pivot := int(torch.randint(2, ()))]
        if rows := round(self.objective.cycle * len(source)):
            exemplars = translations.roll(1, 0)  # each in the style of another
            version = self.network.translated(sentences[:rows], exemplars[:rows], pivot)
            loss = loss + self.network.restoration(version, sentences[:rows], 1 - pivot)
        if rows := round(self.objective.denoising * len(source)):
            version = self.network.damaged(sentences[-rows:])
            loss = loss + self.network.restoration(version, sentences[-rows:], 1 - pivot)
        return loss + self.objective.adversary * mean["adversary"]

    def validation_step(self, batch: TextBatch, index: int) -> None:
        super().validation_step(batch, index)
        size = len(batch.sources)
        self.log("valid/language_told", self.language_told, True, batch_size=size, sync_dist=True)

    def validation_paraphraser(self) -> None:
        """The validation pairs are translations, which cannot score a paraphrase."""


def train(settings: Settings, data: ParaphraseDataModule, run: Run) -> str | None:
    module = Liu(asdict(settings.objective), **settings.arguments)
    fit(module, data, run, settings.stage)
    return finish(module.paraphraser(), data, run)


load = Liu.load
