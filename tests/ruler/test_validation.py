"""Neither the weights that a stage keeps nor its valid/loss may flatter it."""

import itertools

import pytest
import torch

from paralab.config import StageSettings, changed
from paralab.data.pairs import Corpus
from paralab.inference.generator import Prompt
from paralab.models.vocabulary import WordVocabulary
from paralab.ruler.generator import Generator
from paralab.ruler.mining import Mined
from paralab.ruler.pipeline import Stages
from paralab.ruler.rulebook import Entry, Rulebook
from paralab.ruler.settings import RulerSettings
from paralab.text.words import split_words
from paralab.training.checkpoints import SafeCheckpointIO
from paralab.training.generator import Lessons
from paralab.training.module import Batch, Seq2Seq
from paralab.training.run import Run

SOURCE, BEST_DRAFT = "how do i swim", "how can i swim"
# The second rule writes one of the references, and the last reference is loose.
REFERENCES = ["how should i swim", "how can i swim", "why do fish in cold rivers swim so fast"]
RULES = ["how do i $1 -> how can i $1 :: 0.9", "how do i $1 -> how should i $1 :: 0.1"]


@pytest.fixture
def stages(corpus, size, tmp_path):
    def stages(flags):
        flags |= {"wandb.mode": "disabled", "trainer.accelerator": "cpu"}
        settings = changed(RulerSettings(network=size), flags)
        valid = Corpus([[SOURCE, reference] for reference in REFERENCES], max_words=60)
        run = Run(tmp_path, "ruler", "sample", settings)
        return Stages(settings, Lessons(run, WordVocabulary.of(corpus, 500, 1), corpus, valid))

    return stages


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
def test_a_generator_is_validated_without_the_reference(stages, monkeypatch, flags, draft):
    fits = []
    for module in ("writers.lessons", "separator.stages"):
        monkeypatch.setattr(f"paralab.{module}.fit", lambda *given, **_: fits.append(given))
    if flags is None:
        stages({}).train_alpha()
    else:
        rules = Rulebook(map(Entry.parse, RULES))
        stages(flags).train_beta(None, Mined(rules, {entry.rule: 0 for entry in rules.entries}))
    _, module, data, _ = fits[0]
    [batch] = data.val_dataloader()
    prompt = Prompt(module.sentence(split_words(SOURCE)), tuple(draft.split()))
    assert batch.source.tolist() == [module.generator.source(prompt)] * len(REFERENCES)


def test_a_piece_that_cannot_be_written_does_not_lower_the_mean_loss(monkeypatch):
    module = Seq2Seq(lambda source, target: 3.0 * (target > 0), StageSettings())
    logged = {}
    monkeypatch.setattr(module, "log", lambda name, value, **_: logged.update({name: value}))
    module.validation_step(Batch(torch.tensor([[5]]), torch.tensor([[5, -9, 2, 0]])), 0)
    assert logged == {"valid/loss": 3}


@pytest.mark.parametrize(
    ("steps", "rehearsal", "kept"), [(8, 0.0, 2), (8, 0.5, 6), (8, 1.0, 8), (9, 0.9, 8)]
)
def test_the_kept_learner_has_met_the_true_reward(stages, monkeypatch, steps, rehearsal, kept):
    """The reward only falls, so the earliest of the validations that count is the best."""
    calls = itertools.count(1)
    monkeypatch.setattr(
        "paralab.ruler.evaluator.RuleEvaluator.score",
        lambda _, queries: [1 / next(calls)] * len(queries),
    )
    flags = {"steps": steps, "rehearsal": rehearsal, "validations": 4, "batch_size": 2}
    own = stages({f"learner.{name}": value for name, value in flags.items()})
    stage, run = own.settings.alpha, own.lessons.run
    learner = own.train_learner(Generator(own._writer(stage), {}, stage))
    best = SafeCheckpointIO().load_checkpoint(run.checkpoints / "learner-best.ckpt")
    assert best["global_step"] == kept
    torch.testing.assert_close(dict(learner.state_dict()), dict(best["state_dict"]))
