import pytest
import torch
from pytorch_lightning import LightningModule, Trainer

from paralab.data.text_datamodule import ParaphraseDataModule
from paralab.errors import ParalabError


class Recorder(LightningModule):
    def __init__(self):
        super().__init__()
        self.weight, self.seen = torch.nn.Parameter(torch.zeros(())), []

    def training_step(self, batch, index):
        self.seen += zip(*batch, strict=True)
        return self.weight**2

    test_step = training_step

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())


def test_a_trainer_prepares_the_corpus_and_gets_its_paraphrases(tmp_path):
    data, model = ParaphraseDataModule("sample", folder=tmp_path / "data", batch_size=4), Recorder()
    trainer = Trainer(max_steps=3, barebones=True)
    trainer.fit(model, datamodule=data)
    assert len(model.seen) == 12
    assert all(any({*pair} <= {*c} for c in data.dataset.train) for pair in model.seen)
    model.seen.clear()
    trainer.test(model, datamodule=data, verbose=False)
    assert [[source, *references] for source, references in model.seen] == data.dataset.test


def test_without_setup_there_is_an_error_and_no_endless_wait():
    with pytest.raises(ParalabError, match="setup"):
        next(iter(ParaphraseDataModule("sample").train_dataloader()))
