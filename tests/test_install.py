"""The pins and the Makefile, on every version of Python that is supported."""

import shutil
import tomllib
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from projects import ROOT, shell


@pytest.mark.parametrize("python", ["3.11.0", "3.11.2", "3.12.0", "3.13.0"])
def test_the_pins_hold(python):
    markers = {"python_full_version": python, "python_version": python.rpartition(".")[0], "extra": ""}

    def applying(lines):
        parsed = (Requirement(line) for line in lines if not line.startswith("#"))
        return [need for need in parsed if not need.marker or need.marker.evaluate(markers)]

    listed = applying((ROOT / "requirements.txt").read_text().splitlines())
    pins = {canonicalize_name(pin.name): str(pin.specifier).removeprefix("==") for pin in listed}
    needs = applying(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    for installed in metadata.distributions():
        if pins.get(canonicalize_name(installed.name)) == installed.version:
            assert python in SpecifierSet(installed.metadata.get("Requires-Python", "")), installed.name
            needs += applying(installed.requires or [])
    for need in needs:
        if not need.name.startswith(("nvidia", "cuda", "triton")):  # a CUDA build of torch chooses these itself
            assert need.specifier.contains(pins[canonicalize_name(need.name)]), need


@pytest.mark.parametrize("version", [(3, 10), (3, 14)])
def test_another_python_gets_one_clear_line(version, tmp_path):
    if not shutil.which("make"):
        pytest.skip("needs make on PATH")
    for name in ("Makefile", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "sitecustomize.py").write_text(f"import sys\nsys.version_info = {(*version, 0)}\n")
    result = shell(tmp_path, "make", "setup", check=False, PYTHONPATH=str(tmp_path))
    assert result.stderr.startswith(f"emofuse needs Python 3.11 to 3.13, not 3.{version[1]}.")
    assert not (tmp_path / ".venv").exists()
