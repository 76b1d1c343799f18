import pytest

SOURCES = [f"how do I clean my <b>bike</b> number {n} at home" for n in range(30)]
REFERENCES = [source.replace("how do I", "what is the way to") for source in SOURCES]
OUTPUTS = {
    "weak": [f"=1+1 <script>alert({n})</script>" for n in range(30)],
    "strong": REFERENCES,
}


@pytest.fixture
def saved(paralab_command, tmp_path):
    """Scores a system's outputs into a folder that compare reads."""

    def saved(system, folder=None, protocol="hrq", items=30):
        flags = ["--protocol", protocol, "--out", out := tmp_path / (folder or system)]
        files = {"outputs": OUTPUTS[system], "sources": SOURCES, "references": REFERENCES}
        for name, lines in files.items():
            (tmp_path / name).write_text("\n".join(lines[:items]))
            flags += [f"--{name}", tmp_path / name]
        assert paralab_command("score", *flags).status == 0
        return out

    return saved
