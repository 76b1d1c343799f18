"""Neither the weights that a stage keeps nor its valid/loss may flatter it."""

import itertools
from dataclasses import asdict, replace

import pytest
import torch
from pytorch_lightning import Trainer

from paralab.config import changed
from paralab.data.pairs import TextPair
from paralab.data.sample import build_sample
from paralab.data.text_datamodule import ParaphraseDataModule, TextBatch
from paralab.inference.generator import Prompt
from paralab.models.vocabulary import Example
from paralab.ruler import pipeline
from paralab.ruler.evaluator import RuleEvaluator
from paralab.ruler.generator import Generator
from paralab.ruler.rulebook import Rulebook
from paralab.ruler.settings import RulerSettings
from paralab.text.sentence import Sentence
from paralab.training.checkpoints import SafeCheckpointIO
from paralab.training.module import Seq2SeqModule
from paralab.training.run import Run

SOURCE, BEST_DRAFT = "how do i swim", "how can i swim"
# The second rule writes one of the references, and the last reference is loose.
REFERENCES = ["how should i swim", "how can i swim", "why do fish in cold rivers swim so fast"]
RULES = ["how do i $1 -> how can i $1 :: 0.9", "how do i $1 -> how should i $1 :: 0.1"]


@pytest.fixture
def data():
    sample, valid = build_sample(), [[SOURCE, reference] for reference in REFERENCES]
    return ParaphraseDataModule(replace(sample, train=sample.train[:400], valid=valid))


@pytest.fixture
def alpha(data, size):
    module = Generator(network=asdict(size))
    module.prepare(data)
    return module


@pytest.fixture
def open_run(size, tmp_path):
    def open_run(flags):
        flags = flags | {"wandb.mode": "disabled", "trainer.accelerator": "cpu"}
        return Run(tmp_path, "ruler", "sample", changed(RulerSettings(network=size), flags))

    return open_run


@pytest.mark.parametrize(
    ("flags", "draft"),
    [
        (None, SOURCE),  # PG_α
        ({"beta.hinted": 1.0, "beta.mark_loose": True}, BEST_DRAFT),
        ({"beta.hinted": 0.0}, SOURCE),
        ({"beta.hinted": 1.0, "beta.separator": True}, BEST_DRAFT),
        ({"beta.hinted": 0.0, "beta.separator": True}, "how do i <chunk>"),  # the source's form
    ],
)
def test_a_generator_is_validated_without_the_reference(
    alpha, data, open_run, monkeypatch, flags, draft
):
    fitted, read = [], []

    def only_build(module, *_, **__):
        module.prepare(data)
        fitted.append(module)

    if flags is not None:
        monkeypatch.setattr(pipeline, "fit", only_build)
        run = open_run(flags)
        pipeline.fit_beta(run.settings, Rulebook(RULES), None, data, run)
    module = alpha if flags is None else fitted[0]
    module.register_forward_pre_hook(lambda _, batch: read.extend(batch[0].tolist()))
    Trainer(accelerator="cpu", barebones=True).validate(module, data, verbose=False)
    prompt = Prompt(Sentence(SOURCE), tuple(draft.split()))
    assert read == [module.generator.source(prompt)] * len(REFERENCES)


def test_a_piece_that_cannot_be_written_does_not_lower_the_mean_loss(monkeypatch):
    module, logged = Generator(), {}
    module.network = lambda source, target: 3.0 * (target > 0)
    examples = [Example([5], [5, -9, 2]), Example([5], [5, 6, 7, 2])]
    monkeypatch.setattr(module, "encode", lambda batch, rng: examples)
    monkeypatch.setattr(module, "log", lambda name, value, **_: logged.update({name: value}))
    Seq2SeqModule.validation_step(module, TextBatch.of([TextPair("a", "b")] * 2), 0)
    assert logged == {"valid/loss": 3}


@pytest.mark.parametrize(
    ("steps", "rehearsal", "kept"), [(8, 0.0, 2), (8, 0.5, 6), (8, 1.0, 8), (9, 0.9, 8)]
)
def test_the_kept_learner_has_met_the_true_reward(
    alpha, data, open_run, monkeypatch, steps, rehearsal, kept
):
    """The reward only falls, so the earliest of the validations that count is the best."""
    calls = itertools.count(1)
    monkeypatch.setattr(RuleEvaluator, "score", lambda _, queries: [1 / next(calls)] * len(queries))
    flags = {"steps": steps, "rehearsal": rehearsal, "validations": 4, "batch_size": 2}
    run = open_run({f"learner.{name}": value for name, value in flags.items()})
    learner = pipeline.fit_learner(run.settings, alpha, RuleEvaluator(alpha, data), data, run)
    best = SafeCheckpointIO().load_checkpoint(run.checkpoints / "learner-best.ckpt")
    assert best["global_step"] == kept
    torch.testing.assert_close(dict(learner.state_dict()), best["state_dict"])
