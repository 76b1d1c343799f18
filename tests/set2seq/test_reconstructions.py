import random
from dataclasses import asdict

from paralab.data.dataset import Dataset
from paralab.data.text_datamodule import ParaphraseDataModule, TextBatch
from paralab.set2seq.module import Set2Seq


def test_each_pass_draws_fresh_synonyms_for_the_same_target(marian, size):
    clusters, wordset = [["Can I buy a big car?"]], {"synonyms": "all", "replacement": 1}
    data = ParaphraseDataModule(Dataset("custom", False, clusters, clusters, clusters))
    module = Set2Seq(asdict(marian), wordset | {"stand_ins": 0}, network=asdict(size))
    module.prepare(data)
    rng = random.Random(0)
    passes = [TextBatch.of(module.training_pairs(data, rng)) for _ in range(2)]
    [(first, target)], [(second, same_target)] = (module.encode(batch, rng) for batch in passes)
    assert first != second and target == same_target
