"""A seeded random walk from two tabs and an editor, against a simple model of the manifest."""

import csv
import os
import random
import shutil
from contextlib import contextmanager

import pytest

import media
from annotating import Tab, command, ingested

CLASSES = ("anger", "fear", "joy", "sadness")
SECONDS = range(0, 12, 2)
ACTIONS = {"add": 4, "edit": 3, "delete": 2, "undo": 4, "redo": 4, "hand": 3, "reload": 1}


class Model:
    """`rows` has a label and a text for each start. A step is a start, and its row before and after."""

    def __init__(self):
        self.rows, self.is_locked = {}, False
        self.steps = [{"undo": [], "redo": []} for _ in range(2)]

    def _apply(self, start, before, after):
        """Only what a step changes is written, and only if nobody else has changed it."""
        now = self.rows.get(start)
        if before and after and now:
            changed = {name: value for name, value in after.items() if value != before[name]}
            if any(now[name] != before[name] for name in changed):
                return None
            after = now | changed
        elif now != before:
            return None
        self.rows = {key: row for key, row in (self.rows | {start: after}).items() if row}
        return start, now, after

    def do(self, tab, start, after):
        before = self.rows.get(start)
        if not self.is_locked and after != before:
            self.steps[tab] = {"undo": [*self.steps[tab]["undo"], self._apply(start, before, after)], "redo": []}

    def travel(self, tab, source):
        steps = self.steps[tab]
        if not steps[source]:
            return
        rows, (start, before, after) = self.rows, steps[source].pop()
        made = self._apply(start, after, before)
        if made and self.is_locked:
            self.rows = rows
            steps[source].append((start, before, after))
        elif made:
            steps["redo" if source == "undo" else "undo"].append(made)


def as_plain_user():
    """Root writes anywhere, unless it gives up that capability."""
    if os.geteuid():
        return ()
    if not shutil.which("setpriv"):
        pytest.skip("as root, needs setpriv on PATH")
    return ("setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override")


@contextmanager
def locked(manifest, how):
    lock = manifest.with_name(".~lock.manifest.csv#")
    path = manifest.parent if how == "read-only folder" else manifest
    mode = path.stat().st_mode
    lock.touch() if how == "LibreOffice" else path.chmod(mode & ~0o222)
    try:
        yield
    finally:
        path.chmod(mode)
        lock.unlink(missing_ok=True)


def edit_by_hand(manifest, model, chance):
    """Change, add or remove a row, and save as a spreadsheet would: with other columns, order and digits."""
    start = chance.choice(SECONDS)
    model.rows = {key: row for key, row in model.rows.items() if key != start}
    if chance.random() < 0.7:
        model.rows[start] = {"label": chance.choice(CLASSES), "text": f"hand, {chance.random():.3f}"}
    rows = [{"video": "a.mp4", "start": key, "end": key + 0.3} | row for key, row in model.rows.items()]
    titles = ["video", "start", "end", "label", "text", *["note"] * chance.randrange(2)]
    with manifest.open("w", newline="") as file:
        writer = csv.DictWriter(file, chance.sample(titles, len(titles)))
        writer.writeheader()
        writer.writerows(chance.sample(rows, len(rows)))


def take_step(tabs, manifest, model, chance):
    number, (action,) = chance.randrange(2), chance.choices(list(ACTIONS), ACTIONS.values())
    tab, free, label = tabs[number], [s for s in SECONDS if s not in model.rows], chance.randrange(4)
    text = f'"{chance.random():.3f}", ভালো'
    if action == "hand" and not model.is_locked:
        edit_by_hand(manifest, model, chance)
    elif action == "reload":
        tab.reload()
    elif action in ("undo", "redo"):
        tab.press("Control+z" if action == "undo" else "Control+Shift+Z")
        model.travel(number, action)
    elif action == "add" and free:
        start = chance.choice(free)
        tab.mark(start)
        tab.type("text", text)
        tab.press(str(label + 1))
        model.do(number, start, {"label": CLASSES[label], "text": text})
        assert tab.draft()[1] == (text if model.is_locked else "")
    elif action in ("edit", "delete") and model.rows:
        tab.page.evaluate("dispatchEvent(new Event('focus'))")
        tab.idle()
        place, start = chance.choice(list(enumerate(sorted(model.rows))))
        tab.click(place, action.title())
        row = {"label": CLASSES[label], "text": chance.choice([text, model.rows[start]["text"]])}
        if action == "edit":
            tab.type("text", row["text"])
            tab.press(str(label + 1))
            tab.press("Escape")
        model.do(number, start, row if action == "edit" else None)

    rows = [(float(row["start"]), {name: row[name] for name in ("label", "text")}) for row in media.read_csv(manifest)]
    assert sorted(rows, key=lambda row: row[0]) == sorted(model.rows.items()), action
    assert not rows or len(ingested(manifest.parent)) == len(rows)


@pytest.mark.slow
def test_the_manifest_always_equals_its_model(folder, manifest, browser_page):
    chance, model = random.Random(0), Model()
    edit_by_hand(manifest, model, chance)
    with command(folder, prefix=as_plain_user()) as address:
        first = Tab(browser_page, address)
        tabs = [first, first.another()]
        for how in ("read-only folder", "read-only file", "LibreOffice"):
            for _ in range(14):
                take_step(tabs, manifest, model, chance)
            with locked(manifest, how):
                model.is_locked = True
                for _ in range(6):
                    take_step(tabs, manifest, model, chance)
                first.mark(20)
                first.press("1")
                first.says(how.split()[0])
                model.is_locked = False
        for _ in range(10):
            take_step(tabs, manifest, model, chance)
