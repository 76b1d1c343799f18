import shutil
from pathlib import Path

from paralab.training.model_folder import fingerprint

RELEASED = Path(__file__).parents[1] / "fixtures" / "format-1"


def test_a_fingerprint_follows_the_content_and_not_the_path(tmp_path):
    original = fingerprint(RELEASED / "ruler-fine-tuned")
    folder = shutil.copytree(RELEASED / "ruler-fine-tuned", tmp_path / ".run" / "model")
    (folder / ".DS_Store").write_text("left by a file manager")
    (folder.parent / "metrics.json").write_text("{}")
    assert fingerprint(folder) == fingerprint(folder.parent) == original

    seen = {original}
    for name in ("rules.txt", "generator/model.safetensors"):
        with (folder / name).open("ab") as file:
            file.write(b"\n")
        seen.add(fingerprint(folder))
    assert len(seen) == 3
