"""A pretrained model, fine-tuned on pairs and nothing more: the baseline of any new method."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from paralab.config import StageSettings, build_settings, require
from paralab.data.pairs import TextPair
from paralab.data.text_datamodule import ParaphraseDataModule, TextBatch, TextDataModule
from paralab.inference.generator import Prompt
from paralab.inference.pretrained import PieceGenerator, PretrainedParaphraser
from paralab.inference.settings import GeneratorDecodingSettings
from paralab.models.pretrained import Pretrained
from paralab.models.vocabulary import Example
from paralab.text.language import are_english
from paralab.text.sentence import Sentence
from paralab.training.module import ParaphraseModule, Vocabularies
from paralab.training.report import finish
from paralab.training.run import Run
from paralab.training.settings import BaselineSettings
from paralab.training.trainer import fit

PRETRAINED, PROMPT = "google/flan-t5-small", "paraphrase: "


@dataclass
class FineTuningSettings(StageSettings):
    """The fine-tuning."""

    steps: int = 100
    batch_size: int = 16
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    validations: int = 1


@dataclass
class Settings(BaselineSettings):
    """A fine-tuned model.

    Args:
        pretrained: A Hugging Face model, by name or folder: sequence-to-sequence or decoder-only.
        lora: The rank of a LoRA, which is then all that is trained and saved. With 0, the whole
            model is, and wants a lower rate.
        lora_targets: The names of the layers that get one. With none, all the linear layers do.
        prompt: What the model reads before each sentence.
        dropout: Train with the model's own dropout, which pays only after several passes.
        stage: Its training.
        decoding: How the trained model writes.
    """

    pretrained: str = PRETRAINED
    lora: int = 8
    lora_targets: list[str] = field(default_factory=list)
    prompt: str = PROMPT
    dropout: bool = False
    valid_items: int = 100
    stage: FineTuningSettings = field(default_factory=FineTuningSettings)
    decoding: GeneratorDecodingSettings = field(default_factory=GeneratorDecodingSettings)


class FineTune(ParaphraseModule):
    """Fine-tunes a sequence-to-sequence or decoder-only model to write paraphrases.

        module = FineTune("HuggingFaceTB/SmolLM2-135M-Instruct", lora=8)
        Trainer(max_steps=500).fit(module, QuoraDataModule(batch_size=16))
        module.save("my-model")

    Its arguments are those of `Settings`. `decoding` holds changes, as in {"search.width": 16}.
    """

    method = "finetune"

    def __init__(
        self,
        pretrained: str | Path = PRETRAINED,
        lora: int = 8,
        lora_targets: Sequence[str] = (),
        prompt: str = PROMPT,
        dropout: bool = False,
        decoding: Mapping[str, Any] | None = None,
        learning_rate: float = 1e-3,
        weight_decay: float = 0.0,
    ) -> None:
        pretrained = str(pretrained)  # a checkpoint holds no Path
        super().__init__(learning_rate, weight_decay)
        self.save_hyperparameters()
        require(lora >= 0, "lora must be at least 0")
        self.pretrained, self.prompt, self.tuning = (
            pretrained,
            prompt,
            (dropout, lora, lora_targets),
        )
        self.decoding = build_settings(GeneratorDecodingSettings, decoding or {})

    def read_vocabularies(self, data: ParaphraseDataModule) -> Vocabularies:
        data.paired("valid")  # any fault of its shows before training
        english = are_english(data.paired().texts.values())
        return {"pretrained": str(Pretrained.find(self.pretrained)), "english": english}

    def build(self, vocabularies: Vocabularies) -> None:
        base, self.is_english = Pretrained.find(vocabularies["pretrained"]), vocabularies["english"]
        self.generator = PieceGenerator(base, prefix=self.prompt).to_fine_tune(*self.tuning)
        self.network = self.generator.network

    def encode(self, batch: TextBatch, rng: random.Random | None = None) -> list[Example]:
        prompts = (Prompt.plain(Sentence(source)) for source in batch.sources)
        return list(map(self.generator.example, prompts, map(Sentence, batch.targets)))

    def lengths(self, data: TextDataModule, pairs: Sequence[TextPair]) -> list[tuple[int, int]]:
        return [(len(source), len(target)) for source, target in self.encode(TextBatch.of(pairs))]

    def paraphraser(self) -> PretrainedParaphraser:
        return PretrainedParaphraser(self.generator, self.is_english, decoding=self.decoding)


def train(settings: Settings, data: ParaphraseDataModule, run: Run) -> str | None:
    model = settings.pretrained, settings.lora, settings.lora_targets, settings.prompt
    module = FineTune(*model, settings.dropout, asdict(settings.decoding), **settings.stage.rates)
    fit(module, data, run, settings.stage)
    return finish(module.paraphraser(), data, run)
