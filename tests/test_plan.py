"""dvc.yaml and the plan, against each other and against what the stages really run."""

import ast
import inspect
import shutil
import sys
import threading
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from emofuse import provenance
from emofuse.extractors import registry
from emofuse.files import read_json
from emofuse.prepare.preparation import KINDS
from emofuse.settings import Settings
from emofuse.stages import extract, ingest, plan, prepare, report, split, train
from projects import ROOT, shell


def dvc_stages():
    for name, stage in YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"].items():
        for key in stage.get("foreach", [""]):
            body = stage.get("do", stage)
            lists = ([entry.replace("${key}", key) for entry in body.get(part, [])] for part in ("deps", "params"))
            yield f"{name}-{key}".rstrip("-"), *lists


def test_dvc_yaml_follows_the_plan():
    released = YAML(typ="safe").load(ROOT / "tests" / "released" / "params.yaml")
    stages = {name: (deps, params) for name, deps, params in dvc_stages() if name != "plan"}
    assert stages.keys() == plan.STAGES.keys()
    for name, (deps, params) in stages.items():
        assert f"features/plan/{name}.json" in deps
        # DVC fails on a listed param that the file lacks, so those that older projects lack are only in the plan.
        assert set(params) == {param for param in plan.STAGES[name].params if param.partition(".")[0] in released}


def test_every_param_decides_a_stage():
    assert set(Settings.model_fields) <= {param for stage in plan.STAGES.values() for param in stage.params}


def definitions_run(work):
    """The top-level definitions of emofuse whose code `work` runs."""
    codes = set()

    def note(frame, event, _):
        codes.add(frame.f_code)

    threading.settrace(note)
    sys.settrace(note)
    try:
        work()
    finally:
        sys.settrace(None)
        threading.settrace(None)
    names = set()
    for code in codes:
        path, name = Path(code.co_filename), code.co_qualname.partition(".")[0]
        is_function = name.isidentifier() and code.co_flags & inspect.CO_OPTIMIZED
        if is_function and path.suffix == ".py" and path.is_relative_to(provenance.PACKAGE):
            module = ".".join(path.relative_to(provenance.PACKAGE).with_suffix("").parts).removesuffix(".__init__")
            if not any(f"{module}.".startswith(f"{neutral}.") for neutral in provenance.NEUTRAL):
                names.add(f"emofuse.{module}:{name}")
    return names


def test_all_the_code_that_a_stage_runs_decides_it(shop):
    project, settings = shop.project, shop.set({"seeds": 1, "baselines": ["svm", "bimodal"]}).settings
    ingest.run(project, settings)
    stages = [(f"prepare-{kind}", prepare, [m], [f"prepare.{kind}"]) for m, kind in KINDS.items()]
    stages += [("split", split, [], [])]
    for modality, kind in KINDS.items():
        keyed = [f"prepare.{kind}", *(spec.module for spec in registry.chosen(settings, modality))]
        stages += [(f"extract-{modality}", extract, [modality], keyed)]
    stages += [(name, train, [name], []) for name in ("unimodal", "fusion", "mnn")] + [("report", report, [], [])]
    for name, module, details, in_setup_files in stages:
        ran = definitions_run(lambda: module.run(project, settings, *details))  # noqa: B023
        assert f"{module.__name__}:run" in ran
        planned = provenance.code_used(*plan.STAGES[name].code, without=plan.STAGES[name].without)
        assert ran - planned.keys() - provenance.code_used(*in_setup_files).keys() == set(), name


@pytest.fixture
def rerun(tmp_path):
    """The stages whose plan changes when a file of the package is rewritten."""
    shutil.copytree(ROOT / "pipeline", tmp_path / "pipeline")
    (tmp_path / "params.yaml").write_text("{}")

    def plans():
        shell(tmp_path, "python", "pipeline", "plan")
        return {path.stem: read_json(path) for path in (tmp_path / "features" / "plan").iterdir()}

    def edit(pattern, change):
        before = plans()
        for path in (tmp_path / "pipeline" / "emofuse").glob(pattern):
            path.write_text(change(path.read_text()))
        return {name for name, content in plans().items() if content != before[name]}

    return edit


def test_comments_and_formatting_rerun_nothing(rerun):
    assert rerun("**/*.py", lambda source: f"{ast.unparse(ast.parse(source))}\n# A comment.\n") == set()


@pytest.mark.parametrize(
    ("pattern", "old", "new", "stages"),
    [
        ("tabular.py", 'lineterminator="\\n"', 'lineterminator="\\r\\n"', {"report"}),
        ("models/fusions/sum.py", ".sum(0)", ".amax(0)", {"unimodal", "fusion", "mnn"}),
        ("evaluation/statistics.py", "np.", "np.ma.", {"report"}),
        ("reporting/templates/style.css", "{", " {", {"report"}),
        ("prepare/stop_words.py", " the ", " thee ", {"prepare-transcripts", "extract-text", "report"}),
    ],
)
def test_an_edit_reruns_the_stages_that_use_it(rerun, pattern, old, new, stages):
    assert rerun(pattern, lambda source: source.replace(old, new)) == stages
