import json
import shutil

import paralab

TINY = "--learner.steps 10 --rulebook.sample 4 --valid_items 20 --report_items 10"


def test_both_generators_can_be_fine_tuned_and_the_model_stands_alone(
    train, marian, paralab_command, tmp_path
):
    base = shutil.copytree(marian.back, tmp_path / "base")
    flags = "".join(
        f" --{stage}.pretrained {base} --{stage}.fine_tuning_rate 0.01 --{stage}.steps 100"
        f" --{stage}.validations 10"
        for stage in ("alpha", "beta")
    )
    run, _ = train(f"{TINY} {flags} --beta.mark_loose true --decoding.loose 4 --report_preset fast")
    shutil.rmtree(base)
    logged = (run / "logs" / "pg_alpha" / "metrics.csv").read_text().splitlines()
    column = logged[0].split(",").index("valid/loss")
    losses = [float(loss) for row in logged[1:] if (loss := row.split(",")[column])]
    assert losses[-1] < 0.9 * losses[0]

    model = shutil.move(run / "model", tmp_path / "moved")
    assert not any(str(tmp_path).encode() in path.read_bytes() for path in model.rglob("*.*"))
    assert paralab.load(model).generator.network.model.config.model_type == "marian"
    paralab_command("prepare", "sample", "--out", tmp_path / "data")
    flags = ["--data", tmp_path / "data", "--limit", 10, "--preset", "fast", "--format", "json"]
    scores = json.loads(paralab_command("evaluate", model, *flags).out)
    assert scores.items() >= json.loads((run / "metrics.json").read_text())["scores"].items()


def test_a_missing_pretrained_model_is_refused_before_any_training(paralab_command, tmp_path):
    flags = ["--beta.pretrained", tmp_path / "absent", "--out", tmp_path / "run"]
    assert "Cannot load" in paralab_command("train", "ruler", *flags).err
    assert not (tmp_path / "run").exists()
