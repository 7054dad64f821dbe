"""Which edits change a key."""

import shutil

import pytest

from emofuse import provenance
from emofuse.errors import UserError

HELPER = '''
"""A docstring."""
from math import floor as whole
from emofuse.errors import UserError

SCALE = 2
UNRELATED = 5

def used(x: int) -> int:
    """Doubles."""
    if x < 0:
        raise UserError("negative")
    total: float = whole(x * SCALE)  # a comment
    return total

def unused():
    return UNRELATED
'''
IMPORTS = {
    "name": "from emofuse.a.helper import used\ndef run(): return used(1)",
    "renamed": "from emofuse.a.helper import used as other\ndef run(): return other(1)",
    "module": "from emofuse.a import helper\ndef run(): return helper.used(1)",
    "plain": "import emofuse.a.helper\ndef run(): return emofuse.a.helper.used(1)",
    "plain, renamed": "import os, emofuse.a.helper as h\ndef run(): return h.used(1)",
    "relative": "from .helper import used\ndef run(): return used(1)",
    "relative module": "from . import helper\ndef run(): return helper.used(1)",
    "relative parent": "from ..a.helper import (\n  used,  # )\n)\ndef run(): return used(1)",
    "in a function": "def run():\n  from . import helper\n  return helper.used(1)",
    "guarded": "try:\n  from .helper import used\nexcept ImportError:\n  pass\ndef run(): return used(1)",
    "through a package": "from emofuse.b import used\ndef run(): return used(1)",
    "exported": "from .helper import used",
}
WHOLE = {
    "star": "from .helper import *\ndef run(): return used(1)",
    "as an object": "from . import helper\ndef run(name): return getattr(helper, name)(1)",
    "by a string": "from importlib import import_module\ndef run(): return import_module('emofuse.a.helper')",
    "declared": "ALSO_USES = ('a.helper',)",
    "listed": "from emofuse import a\ndef run(): return list(a.__path__)",
}


@pytest.fixture
def changes(tmp_path, monkeypatch):
    """Whether replacing `old` by `new` in a/helper.py changes the key of a module with the source `main`."""
    monkeypatch.setattr(provenance, "PACKAGE", tmp_path)
    for name in "ab":
        (tmp_path / name).mkdir()
    (tmp_path / "b" / "__init__.py").write_text("from ..a.helper import used")

    def compare(main, old, new, helper=HELPER):
        assert old in helper
        (tmp_path / "a" / "main.py").write_text(main)
        versions = []
        for source in (helper, helper.replace(old, new)):
            (tmp_path / "a" / "helper.py").write_text(source)
            versions.append(provenance.code_version.__wrapped__("a.main"))
        return versions[0] != versions[1]

    return compare


@pytest.mark.parametrize("form", IMPORTS | WHOLE)
def test_every_form_of_import_is_followed_to_what_is_used(changes, form):
    main = (IMPORTS | WHOLE)[form]
    assert changes(main, "SCALE = 2", "SCALE = 3")
    assert changes(main, "UNRELATED = 5", "UNRELATED = 6") == (form in WHOLE)


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ("# a comment", "# another", False),
        ('"""A docstring."""', "", False),
        ("Doubles.", "Twice x.", False),
        ("whole(x * SCALE)", "whole(\n(x*SCALE),\n)", False),
        ("x: int) -> int", "x)", False),
        ("total: float", "total", False),
        ('"negative"', 'f"{x} is below zero"', False),
        ("SCALE = 2", "import os\nSCALE = 2", False),
        ("SCALE = 2", "SCALE = 2.0", True),
        ("x < 0", "x < 1", True),
        ("floor", "ceil", True),
        ("UNRELATED = 5", "SCALE += 1", True),
        ("UNRELATED = 5", "import os\nos.environ['MODE'] = 'fast'", True),
        ("def unused", "@used\ndef unused", True),
    ],
)
def test_only_edits_that_can_change_a_value_change_the_key(changes, old, new, matters):
    assert changes(IMPORTS["name"], old, new) == matters


def test_a_class_that_only_annotates_counts_if_its_methods_are_called(changes):
    helper = "class Clip:\n  size: int\n  def half(self): return self.size / 2"
    main = "from .helper import Clip\ndef run(clip: Clip): return clip."
    assert changes(main + "half()", "/ 2", "/ 3", helper)
    assert not changes(main + "size", "/ 2", "/ 3", helper)


def test_data_files_beside_a_module_that_reads_them_count(changes, tmp_path):
    (tmp_path / "a" / "main.py").write_text("def run(): return open(__file__[:-7] + 'words.txt')")
    versions = set()
    for name, text in (("words.txt", "a"), ("words.txt", "b"), (".words.txt.swp", "c")):
        (tmp_path / "a" / name).write_text(text)
        versions.add(provenance.code_version.__wrapped__("a.main"))
    assert len(versions) == 2


def test_a_syntax_error_is_named_with_its_line(changes):
    with pytest.raises(UserError, match=r"helper\.py, line 6"):
        changes(IMPORTS["name"], "SCALE = 2", "SCALE = = 2")


def test_a_stop_word_is_in_no_key_of_video_or_audio(tmp_path, monkeypatch):
    monkeypatch.setattr(provenance, "PACKAGE", shutil.copytree(provenance.PACKAGE, tmp_path / "emofuse"))
    modules = ("prepare.transcripts", "prepare.frames", "prepare.waveforms", "extractors.video", "extractors.audio")
    before = [provenance.code_version.__wrapped__(module) for module in modules]
    path = provenance.PACKAGE / "prepare" / "stop_words.py"
    path.write_text(path.read_text().replace(" the ", " thee "))
    changed = [m for m, old in zip(modules, before, strict=True) if provenance.code_version.__wrapped__(m) != old]
    assert changed == ["prepare.transcripts"]
