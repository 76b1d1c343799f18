import json
import shutil
from pathlib import Path

import pytest

import paralab
from paralab.model_folder import ModelFolder, fingerprint

RELEASED = Path(__file__).parent / "fixtures" / "format-1"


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


def blank_second_half(path):
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))


@pytest.mark.parametrize(
    "name",
    [
        str(path.relative_to(RELEASED))
        for pattern in ("*/*.txt", "**/*.safetensors")
        for path in sorted(RELEASED.glob(pattern))
    ],
)
def test_a_released_file_that_ends_in_zeros_is_named(name, tmp_path):
    model = Path(name).parts[0]
    shutil.copytree(RELEASED / model, tmp_path / model)
    blank_second_half(tmp_path / name)
    with pytest.raises(paralab.ParalabError, match=name):
        paralab.load(tmp_path / model)


@pytest.mark.parametrize("model", ["ruler", "ruler-fine-tuned", "set2seq"])
def test_in_a_new_folder_one_wrong_bit_is_named(model, tmp_path):
    method = ModelFolder.open(RELEASED / model).method
    paralab.load(RELEASED / model).save(folder := tmp_path / "model", method, "sample")
    files = [path for path in folder.rglob("*.*") if path.suffix not in (".txt", ".md")]
    files.remove(folder / "model.json")
    assert len(files) >= 2
    for path in files:
        whole = path.read_bytes()
        path.write_bytes(whole[:-4] + bytes([whole[-4] ^ 1]) + whole[-3:])
        with pytest.raises(paralab.ParalabError, match=f"{path} .*checksum"):
            paralab.load(folder)
        path.write_bytes(whole)


def test_what_the_manual_lets_a_user_edit_has_no_checksum(tmp_path):
    paralab.load(RELEASED / "ruler").save(folder := tmp_path / "model", "ruler", "sample")
    (folder / "rules.txt").write_text("why $1 -> how come $1\n")
    card = json.loads((folder / "model.json").read_text())
    card["settings"]["decoding"]["rules"] = 7
    (folder / "model.json").write_text(json.dumps(card))
    model = paralab.load(folder)
    assert (len(model.rules.entries), model.decoding.rules) == (1, 7)
