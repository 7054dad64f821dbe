"""The pins, the Makefile, and the packages that are installed on first use."""

import shutil
import tomllib
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from emofuse import packages
from emofuse.errors import UserError
from projects import ROOT, shell


def test_the_pins_hold():
    python = f"{(ROOT / '.python-version').read_text().strip()}.0"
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


@pytest.mark.parametrize("version", [(3, 13), (3, 15)])
def test_another_python_gets_one_clear_line(version, tmp_path):
    if not shutil.which("make"):
        pytest.skip("needs make on PATH")
    for name in ("Makefile", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "sitecustomize.py").write_text(f"import sys\nsys.version_info = {(*version, 0)}\n")
    result = shell(tmp_path, "make", "setup", check=False, PYTHONPATH=str(tmp_path))
    assert result.stderr.startswith(f"emofuse needs Python 3.14, not 3.{version[1]}.")
    assert not (tmp_path / ".venv").exists()


@pytest.mark.parametrize("name", packages.VERSIONS)
def test_a_package_that_cannot_be_fetched_says_so_and_leaves_nothing(name, tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    with pytest.raises(UserError, match=f"Can't install {name} .*No matching distribution.* the package index"):
        packages.folder(name)
    assert not any(path.is_dir() for path in tmp_path.iterdir())
