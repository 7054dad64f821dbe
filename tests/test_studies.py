"""docs/studies.md, on a few clips of the real corpora and with stand-in weights."""

import re
import shlex
import shutil

import pytest
from ruamel.yaml import YAML

import media
from emofuse.files import read_json
from emofuse.settings import load
from projects import ROOT, Workshop, shell


@pytest.mark.slow
def test_the_pages_commands_lead_from_folders_to_tables(corpora, tiny, tmp_path):
    clips = media.read_csv(corpora / "mosi" / "manifest.csv")
    media.write_manifest(tmp_path / "mosi", clips[::25])
    for name, pattern in (("ravdess", "*-01-01-01-0[1-4].*"), ("emodb", "0[389]a0[24]*")):
        (tmp_path / name).mkdir()
        for file in (corpora / name).rglob(pattern):
            shutil.copy(file, tmp_path / name)

    folder, page = tmp_path, (ROOT / "docs" / "studies.md").read_text("utf-8")
    for language, block in re.findall(r"```(sh|yaml)\n(.*?)```", page, re.DOTALL):
        if language == "yaml":
            Workshop(folder, load(folder / "params.yaml").model_dump() | YAML(typ="safe").load(block))
            continue
        for program, *words in (shlex.split(line, comments=True) for line in block.splitlines()):
            if program == "cd":
                folder = (folder / words[0]).resolve()
                continue
            shell(folder, *(["python", ROOT / "pipeline"] if program == "emofuse" else [program]), *words)
            if words[0] == "init":
                Workshop(folder / words[1], tiny | {"extractors.roberta_large": tiny["extractors.xlmr"], "seeds": 1})
            if words[0] == "recipe":
                Workshop(folder, load(folder / "params.yaml").model_dump() | {"tuning": {"epochs": 1}, "seeds": 1})

    assert all((tmp_path / "speech" / path).is_file() for path in re.findall(r"tables/[me][\w-]+\.tex", page))
    scores = (tmp_path / "sentiment" / "tables" / "scores.tex").read_text()
    assert all(title in scores for title in ("MAE", "Correlation", "Acc-2", "Acc-7", "clips of mosi, its test split"))
    assert "unlabelled test clips" in (folder / "tables" / "matrix-adapted.tex").read_text()
    across = media.read_csv(folder / "tables" / "matrix.csv")[1]
    saved = media.read_csv(folder / "tables" / "evaluate-emodb.csv")[0]
    pipeline = read_json(folder / "reports" / "metrics.json")["fusion"]
    assert [float(across["uar"]), float(saved["uar"])] == pytest.approx([pipeline["uar"]] * 2, abs=1e-4)
