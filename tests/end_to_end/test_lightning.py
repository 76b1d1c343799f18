"""The public modules under a stock Trainer."""

import json
import random
from pathlib import Path

import pytest
import torch
from pytorch_lightning import Callback, Trainer, seed_everything
from pytorch_lightning.callbacks import EMAWeightAveraging, ModelCheckpoint
from torch.utils.data import DataLoader

import paralab
from paralab.data import BitextDataModule, ParaphraseDataModule
from paralab.data.dataset import Dataset
from paralab.data.sample import build_sample
from paralab.errors import ParalabError
from paralab.evaluation.protocols import score
from paralab.inference.generator import PlainGenerator
from paralab.models.transformer import CopyTransformer
from paralab.ruler import Generator, Reinforce, Rulebook, RuleEvaluator, RuleLearner
from paralab.set2seq import Set2Seq, TranslatorModule

SMALL = {"min_clusters": 1, "width": 16, "heads": 2, "feedforward": 32, "dropout": 0.1}
NO_SELECTOR = {"selection.selector": None}
RULES = ["how do i $1 -> how can i $1 :: 0.5"]
QUIET = {"enable_progress_bar": False, "enable_model_summary": False, "logger": False}


@pytest.fixture(autouse=True)
def elsewhere(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PL_GLOBAL_SEED", "0")  # so that seed_everything's is undone


@pytest.fixture
def data():
    sample = build_sample()
    dataset = Dataset("few", True, sample.train[:12], sample.valid[:5], sample.test[:5])
    return ParaphraseDataModule(dataset, batch_size=8)


def trainer(**options):
    defaults = {"accelerator": "cpu", "num_sanity_val_steps": 0, "enable_checkpointing": False}
    return Trainer(**QUIET | defaults | options)


def brevity(rules, pairs):
    return [1 / len(rule.left) for rule in rules]


@pytest.fixture
def build(marian):
    def build(name):
        torch.manual_seed(0)
        if name == "learner":
            return RuleLearner(network=SMALL), [Reinforce(brevity)]
        if name == "set2seq":
            return Set2Seq(vars(marian), network=SMALL, decoding=NO_SELECTOR), []
        pretrained = Path(marian.back) if name == "fine-tuned" else None
        rules = None if name == "alpha" else RULES
        return Generator(rules, pretrained, network=SMALL, decoding=NO_SELECTOR), []

    return build


def weights(module):
    return {name: value.detach().clone() for name, value in module.named_parameters()}


@pytest.mark.parametrize("name", ["alpha", "learner", "beta", "fine-tuned", "set2seq"])
def test_a_checkpoint_restores_a_module_without_data(name, build, data):
    module, callbacks = build(name)
    fitting = trainer(
        max_epochs=1, callbacks=callbacks, precision="bf16-mixed", gradient_clip_val=1
    )
    fitting.fit(module, data)
    assert module.monitor in fitting.callback_metrics
    fitting.save_checkpoint("a.ckpt")
    loaded = type(module).load_from_checkpoint("a.ckpt")
    torch.testing.assert_close(weights(loaded), weights(module), rtol=0, atol=0)
    assert loaded.hparams == module.hparams and loaded.stage_name == module.stage_name


@pytest.mark.parametrize("name", ["beta", "set2seq"])
def test_testing_and_predicting_agree_with_the_saved_model(name, build, data):
    module, _ = build(name)
    module.learning_rate = 0.02
    module.decoding.selection.enabled = name == "beta"  # a toy set2seq passes the guard by luck
    trainer(max_epochs=15, limit_val_batches=0).fit(module, data)
    module.save("model")
    with pytest.raises(ParalabError, match="never overwritten"):
        module.save("model")

    sources, references = zip(*((c[0], c[1:]) for c in data.dataset.test), strict=True)
    saved = paralab.load("model").paraphrase(sources)
    outputs = [found[0].text if found else "" for found in saved]
    assert any(outputs)
    expected = score(outputs, sources, references, module.protocol)
    [logged] = trainer().test(module, data, verbose=False)
    assert logged == pytest.approx({f"test/{k}": expected[k] for k in expected["intervals"]}, 1e-5)
    for given in ({"datamodule": data}, {"dataloaders": DataLoader(sources, batch_size=8)}):
        [rows] = trainer().predict(module, **given)
        assert [[p["text"] for p in row["paraphrases"]] for row in rows] == [
            [p.text for p in found] for found in saved
        ]


def test_a_translator_is_a_module_too():
    lines = [(text, text.upper()) for cluster in build_sample().train[:10] for text in cluster]
    data = BitextDataModule(lines, lines[:2], lines[:2], batch_size=16)
    module, fitting = TranslatorModule({"width": 16, "vocabulary": 99}), trainer(max_steps=2)
    fitting.fit(module, data)
    fitting.save_checkpoint("a.ckpt")
    loaded = TranslatorModule.load_from_checkpoint("a.ckpt")
    assert trainer().predict(loaded, data) == trainer().predict(module, data)
    assert list(trainer().test(loaded, data, verbose=False)[0]) == ["test/bleu"]


class Watch(Callback):
    def __init__(self):
        self.rates, self.norms, self.batches = [], [], []

    def on_train_batch_start(self, trainer, module, batch, index):
        self.rates.append(trainer.optimizers[0].param_groups[0]["lr"])
        self.batches.append(batch)

    def on_train_batch_end(self, trainer, module, *_):
        gradients = [p.grad for p in module.parameters() if p.grad is not None]
        self.norms.append(torch.nn.utils.get_total_norm(gradients).item())


@pytest.mark.parametrize(
    "limits",
    [
        {"max_steps": 40},
        {"max_epochs": 20, "limit_train_batches": 2},
        {"max_epochs": 99, "max_steps": 40},
    ],
)
def test_the_rate_spans_the_trainers_steps(limits, build, data):
    trainer(**limits, limit_val_batches=0, callbacks=[watch := Watch()]).fit(
        build("alpha")[0], data
    )
    assert len(watch.rates) == 40 and watch.rates[0] < watch.rates[1] > 0.9 * 3e-3
    assert watch.rates[-1] == pytest.approx(3e-3 / 40)


def test_gradients_are_clipped_as_the_trainer_says(build, data):
    norms = {}
    for limit in (None, 0.01):
        options = {"fast_dev_run": 2, "gradient_clip_val": limit, "callbacks": [watch := Watch()]}
        trainer(**options).fit(build("alpha")[0], data)
        norms[limit] = max(watch.norms)
    assert norms[None] > 1.1 and norms[0.01] == pytest.approx(0.01, rel=1e-3)


@pytest.mark.parametrize("name", ["alpha", "learner"])
def test_going_on_from_any_checkpoint_gives_the_same_weights(name, build, data):
    options = {"max_epochs": 3, "limit_train_batches": 3, "limit_val_batches": 1}
    module, callbacks = build(name)
    each_step = ModelCheckpoint(".", "step-{step}", save_top_k=-1, every_n_train_steps=1)
    each_epoch = ModelCheckpoint(".", "epoch-{epoch}", save_top_k=-1)
    saving = [*callbacks, each_step, each_epoch]
    trainer(**options, callbacks=saving, enable_checkpointing=True).fit(module, data)
    for checkpoint in ["step-step=2", "step-step=3", "step-step=4", "epoch-epoch=1"]:
        again, callbacks = build(name)
        trainer(**options, callbacks=callbacks).fit(again, data, ckpt_path=f"{checkpoint}.ckpt")
        torch.testing.assert_close(weights(again), weights(module), rtol=0, atol=0, msg=checkpoint)


def test_set2seq_never_sees_a_pair(build, data):
    trainer(max_epochs=2, callbacks=[watch := Watch()]).fit(build("set2seq")[0], data)
    assert all(batch.sources == batch.targets for batch in watch.batches)
    seen = {text for batch in watch.batches for text in batch.sources}
    assert all(seen & {*cluster} == {cluster[0]} for cluster in data.dataset.train)


def test_a_reward_is_used_from_the_first_step_and_a_proxy_only_if_asked_for(data):
    calls = []

    def named(name):
        return lambda rules, pairs: calls.append(name) or brevity(rules, pairs)

    for proxy in ({}, {"proxy": named("proxy"), "proxy_steps": 2}):
        reinforce = Reinforce(named("reward"), **proxy)
        fitting = trainer(max_steps=3, limit_val_batches=0, callbacks=[reinforce])
        fitting.fit(RuleLearner(network=SMALL), data)
    assert calls == ["reward"] * 3 + ["proxy", "proxy", "reward"]


@pytest.mark.parametrize(
    ("reward", "cause"),
    [
        (None, "needs a reward"),
        (lambda rules, pairs: [1.0], "1 numbers for"),
        (lambda rules, pairs: None, "list of numbers"),
        (lambda rules, pairs: [float("nan")] * len(rules), "not finite"),
    ],
)
def test_a_missing_or_bad_reward_is_explained(reward, cause, data):
    fitting = trainer(max_steps=1, callbacks=[Reinforce(reward)] if reward else [])
    with pytest.raises(ParalabError, match=cause):
        fitting.fit(RuleLearner(network=SMALL), data)


def test_a_module_that_was_not_fitted_says_so(data):
    for use in (lambda: Generator().save("model"), lambda: RuleEvaluator(Generator(), data)):
        with pytest.raises(ParalabError, match="Fit it first"):
            use()


def test_a_callback_that_copies_the_module_gets_its_network(build, data):
    fitting = trainer(max_steps=2, limit_val_batches=0, callbacks=[EMAWeightAveraging()])
    fitting.fit(module := build("alpha")[0], data)
    fitting.save_checkpoint("a.ckpt")
    torch.testing.assert_close(weights(Generator.load_from_checkpoint("a.ckpt")), weights(module))


def test_after_a_fit_the_datamodule_serves_its_usual_pairs_again(build, data):
    usual = list(data.train_dataloader()), list(data.val_dataloader())
    trainer(fast_dev_run=True).fit(build("set2seq")[0], data)
    assert (list(data.train_dataloader()), list(data.val_dataloader())) == usual


def test_a_checkpoint_has_the_present_rules_and_replaces_none_that_were_given(build, data):
    fitting, other = trainer(max_steps=1, limit_val_batches=0), ["why $1 -> how come $1"]
    fitting.fit(beta := build("beta")[0], data)
    beta.rules = Rulebook([*RULES, *other])
    fitting.save_checkpoint("a.ckpt")
    loaded = Generator.load_from_checkpoint("a.ckpt")
    assert (loaded.rules.entries, loaded.trained_on) == (beta.rules.entries, "few (synthetic)")
    assert len(Generator.load_from_checkpoint("a.ckpt", rules=other).rules) == 1


def test_a_subclass_with_another_network_is_never_loaded_as_its_parent(data, monkeypatch):
    class Plain(Generator):
        __module__ = "__main__"

        def build_generator(self, vocabulary):
            return PlainGenerator(CopyTransformer(len(vocabulary), self.size), vocabulary)

    (module := Plain(RULES, network=SMALL)).prepare(data)
    with pytest.raises(ParalabError, match="load = Plain.load"):
        module.save("model")
    monkeypatch.setattr("__main__.load", Plain.load, raising=False)
    monkeypatch.setenv("SLURM_PROCID", "1")  # a task that is on its own saves too
    module.save("model")
    model = paralab.load("model")
    assert (type(model.generator), len(model.rules)) == (PlainGenerator, 1)


def test_arguments_that_cannot_be_honoured_are_refused(build, data):
    (alpha := build("alpha")[0]).prepare(data)
    for cause, use in {
        "those of start_from": lambda: Generator(RULES, start_from=alpha, network={"width": 64}),
        "not bf16-true": lambda: trainer(precision="bf16-true").fit(alpha, data),
        "at least 0": lambda: Generator(learning_rate=-1),
        "valid_items": lambda: ParaphraseDataModule("sample", valid_items=0),
    }.items():
        with pytest.raises(ParalabError, match=cause):
            use()


def test_the_command_line_and_a_stock_trainer_reach_the_same_weights(undisturbed, small_data):
    data = ParaphraseDataModule("sample", folder=small_data, batch_size=16)
    seed_everything(0)
    alpha = Generator(network={"width": 32, "feedforward": 32, "dropout": 0.1})
    trainer(max_steps=60, gradient_clip_val=1.0, limit_val_batches=0).fit(alpha, data)
    theirs = Generator.load_from_checkpoint(undisturbed / "checkpoints" / "pg_alpha-last.ckpt")
    torch.testing.assert_close(weights(alpha), weights(theirs), rtol=0, atol=0)


def test_eq_15_learns_from_the_evaluators_reward_alone(run):
    """With no proxy and no start from PG_α. The same rewards, dealt at random, teach nothing."""
    alpha = Generator.load_from_checkpoint(run / "checkpoints" / "pg_alpha-best.ckpt")
    data = ParaphraseDataModule(build_sample(), batch_size=16, valid_items=100)
    evaluator, rng = RuleEvaluator(alpha, data), random.Random(0)

    def shuffled(rules, pairs):
        return rng.sample(evaluator(rules, pairs), len(rules))

    def mean_reward(reward, steps):
        torch.manual_seed(0)
        learner = RuleLearner(network={"width": 32, "feedforward": 64}, learning_rate=5e-3)
        trainer(max_steps=steps, limit_val_batches=0, callbacks=[Reinforce(reward)]).fit(
            learner, data
        )
        [logged] = trainer(callbacks=[Reinforce(evaluator)]).validate(learner, data, verbose=False)
        return logged["valid/reward"]

    untrained, control = mean_reward(evaluator, 0), mean_reward(shuffled, 120)
    assert mean_reward(evaluator, 120) > 1.2 * max(untrained, control) > 0


TWO_PROCESSES = """
import json, sys, torch
from pytorch_lightning import Trainer
import paralab
from paralab.data import ParaphraseDataModule
from paralab.ruler import Generator, Reinforce, RuleEvaluator, RuleLearner
from paralab.set2seq import Set2Seq

def fit(module, **options):
    trainer = Trainer(devices=2, accelerator="cpu", strategy=strategy, max_steps=3, **options)
    trainer.fit(module, data)
    sums[module.stage_name] = sum(p.double().sum().item() for p in module.parameters())
    return trainer

if __name__ == "__main__":
    folder, forth, back, strategy = sys.argv[1:]
    data, sums = ParaphraseDataModule("sample", folder=folder, batch_size=4, valid_items=3), {}
    small = {"network": {"width": 16}, "decoding": {"selection.selector": None}}
    fit(alpha := Generator(**small))
    evaluator = RuleEvaluator(alpha, data)
    fit(learner := RuleLearner(alpha), callbacks=[Reinforce(evaluator)])
    beta = Generator(learner.collect_rules(evaluator), start_from=alpha, **small)
    trainer = fit(beta, val_check_interval=3)
    beta.save("ruler")
    paralab.load("ruler")
    fit(set2seq := Set2Seq({"model": forth, "back": back}, **small))
    set2seq.save("set2seq")
    trainer.save_checkpoint("beta.ckpt")
    scores = {name: value.item() for name, value in trainer.callback_metrics.items()}
    json.dump([sums, scores], open(f"{trainer.global_rank}.json", "w"))
"""


def test_two_processes_fit_each_module_and_score_like_one(start, small_data, marian):
    Path("script.py").write_text(TWO_PROCESSES)
    process = start(["script.py", small_data, marian.model, marian.back, "auto"])
    assert process.wait(600) == 0, process.output()
    (sums, scores), (others, _) = (json.loads(Path(f"{n}.json").read_text()) for n in (0, 1))
    assert sums == others and list(sums) == ["pg_alpha", "learner", "pg_beta", "set2seq"]

    data = ParaphraseDataModule("sample", folder=small_data, batch_size=4, valid_items=3)
    [alone] = trainer().validate(Generator.load_from_checkpoint("beta.ckpt"), data, verbose=False)
    assert alone == pytest.approx({name: scores[name] for name in alone}, abs=1e-4)
