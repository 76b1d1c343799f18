from dataclasses import dataclass, field, replace

import pytest

from paralab import methods
from paralab.inference.paraphraser import Paraphraser
from paralab.inference.selection import Candidate, Draw
from paralab.inference.settings import DecodingSettings


@dataclass
class Scripted(Paraphraser):
    """Writes what `script` makes of a text and a seed."""

    script: object = lambda text, seed: [f"{text} again", f"{text} anew"]
    asked: list = field(default_factory=list)

    def refusal(self, text):
        return None if text else "it has no words"

    def draw(self, texts, n, seed):
        self.asked += texts
        return [Draw([Candidate(own, 0.5) for own in self.script(t, seed)], []) for t in texts]


@pytest.fixture
def model(monkeypatch):
    model = Scripted(decoding=DecodingSettings())
    monkeypatch.setattr(methods, "load", lambda name, overrides: replace(model))
    return model


@pytest.fixture
def augment(model, paralab_command, tmp_path, monkeypatch):
    """`paralab augment` from in.SUFFIX, which gets any `content`, to out.SUFFIX."""
    monkeypatch.chdir(tmp_path)

    def call(suffix, content, *flags):
        if content is not None:
            (tmp_path / f"in.{suffix}").write_bytes(content.encode())
        files = ["--input", f"in.{suffix}", "--out", f"out.{suffix}"]
        return paralab_command("augment", "model", *files, "--preset", "paper", *flags)

    return call
