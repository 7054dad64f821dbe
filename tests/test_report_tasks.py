"""The report of each task, on small synthetic corpora of feature files in which the men's features are noisier."""

import contextlib
import io
import json
import shutil

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

import media
import reports
from emofuse import ownership
from emofuse.reporting.axes import Axis
from projects import ROOT, Workshop, shell

CLIPS, EMOTIONS = 240, ("anger", "joy", "sadness")
LABELS = {
    "sentiment": ("regression", lambda z: f"{np.clip(1.3 * z[0], -3, 3):.1f}"),
    "dimensions": ("regression", lambda z: f"valence={3 + z[0]:.1f};arousal={50 + 10 * z[1]:.0f}"),
    "emotions": ("multilabel", lambda z: ";".join(np.array(EMOTIONS)[z > 0.4]) or "none"),
}


def run(folder, task, label, speakers=12):
    """A project that has run, with what it printed as `printed`."""
    random, ids = np.random.default_rng(0), [f"c{n:03}" for n in range(CLIPS)]
    latent, speaker = random.normal(size=(CLIPS, 3)), np.arange(CLIPS) % speakers
    (folder / "corpus").mkdir(parents=True)
    media.write_manifest(
        folder / "corpus",
        [
            {"id": id, "label": label(z), "speaker": f"s{s}", "gender": "fm"[s % 2], "age": 20 + 4 * s, "svm": "=own"}
            for id, z, s in zip(ids, latent, speaker, strict=True)
        ],
    )
    params = {"data": "corpus", "task": task, "text": [], "seeds": 1, "training.epochs": 3, "splits.folds": 2}
    for name, modality in (("voice", "audio"), ("face", "video")):
        noisy = latent + random.normal(size=(CLIPS, 3)) * (0.1 + 1.5 * (speaker % 2))[:, None]
        np.savez(folder / "corpus" / f"{name}.npz", ids=ids, features=noisy @ random.normal(size=(3, 8)))
        params |= {modality: [name], f"extractors.{name}": {"modality": modality, "file": f"{name}.npz"}}
    shop = Workshop(folder, params)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        shop.everything()
    shop.printed = printed.getvalue()
    return shop


@pytest.fixture(scope="module")
def shops(tmp_path_factory):
    return {name: run(tmp_path_factory.mktemp(name), *given) for name, given in LABELS.items()}


def numbers(rows, column):
    return np.array([[float(part.rpartition("=")[2]) for part in row[column].split(";")] for row in rows])


def present(rows, column):
    return np.array([[name in row[column].split(";") for name in EMOTIONS] for row in rows])


def test_each_targets_scores_and_plots_follow_from_the_predictions(shops):
    shop = shops["dimensions"]
    rows = shop.table("predictions")
    truth, values = numbers(rows, "label"), numbers(rows, "fusion")
    for number, own in enumerate(shop.table("classes")[:2]):
        y, p, target = truth[:, number], values[:, number], own["class"]
        expected = metrics.mean_absolute_error(y, p), stats.pearsonr(y, p)[0]
        assert (float(own["mae"]), float(own["corr"])) == pytest.approx(expected, abs=1e-4)
        scatter = shop.table(f"plots/calibration/fusion-{number + 1}-{target}")
        assert np.hstack([numbers(scatter, "observed"), numbers(scatter, "predicted")]) == pytest.approx(
            np.stack([y, p], 1), abs=1e-3
        )
        ranges = [row["actual"] for row in shop.table(f"plots/confusion/fusion-{number + 1}-{target}")]
        assert 3 <= len(set(ranges)) <= 8 and sorted(ranges) == [ranges[place] for place in y.argsort()]


def test_each_class_of_a_multilabel_task_is_scored_and_plotted(shops):
    shop = shops["emotions"]
    rows = shop.table("predictions")
    truth, answers = present(rows, "label"), present(rows, "fusion")
    f1 = [float(row["f1"]) for row in shop.table("classes")[:3]]
    assert f1 == pytest.approx(metrics.f1_score(truth, answers, average=None), abs=1e-5)
    missed = shop.table("plots/confusion/fusion").count({"actual": "joy: yes", "predicted": "joy: no"})
    assert missed == (truth & ~answers)[:, 1].sum() > 0


def test_a_gap_is_scored_and_named_and_the_columns_reach_the_predictions(shops):
    shop = shops["sentiment"]
    rows = shop.table("predictions")
    assert "svm" not in rows[0] and [rows[1][key] for key in ("gender", "age", "manifest.svm")] == ["m", "24", "'=own"]
    errors = np.abs(numbers(rows, "label") - numbers(rows, "fusion"))
    scored = {row["value"]: row for row in shop.table("subgroups") if row["model"] == "fusion"}
    assert set(scored) == {"f", "m", "20 to 32", "36 to 48", "52 to 64"}
    assert float(scored["m"]["gap"]) == pytest.approx(errors[1::2].mean() - errors[::2].mean(), abs=1e-4)
    assert "By gender, the score is worse for m than for f: +0." in shop.printed
    assert "By age" not in shop.printed and "intervals are wide" not in shop.printed


def test_wide_intervals_are_explained(tmp_path):
    assert "wide because the test clips come from only 3 speakers" in run(tmp_path, *LABELS["sentiment"], 3).printed


@pytest.mark.parametrize("name", LABELS)
def test_the_page_names_its_run_and_its_axes_and_lists_the_errors(shops, browser_page, name):
    shop, page = shops[name], browser_page
    page.goto((shop.project.reports / "index.html").as_uri())
    assert page.title().startswith("emofuse report: corpus") and "training.epochs: 3" in page.inner_text(".settings")
    names = page.locator(".panels .axis").all_text_contents()
    assert all(names) and len(names) == 2 * page.locator(".panels svg").count()
    widths = page.eval_on_selector_all(".bar", "bars => bars.map(bar => bar.width.baseVal.value)")
    scores = np.array([float(row["weighted_f1" if name == "emotions" else "mae"]) for row in shop.table("scores")])
    assert widths == pytest.approx(scores * widths[0] / scores[0], abs=0.3)
    rows = shop.table("predictions")
    page.select_option("[name=show]", "errors")
    if name == "emotions":
        page.select_option("[name=label]", "joy")
        wrong = [row for row in rows if row["label"] != row["fusion"] and "joy" in row["label"]]
    else:
        low, high = (np.hstack([numbers(rows, c) for c in rows[0] if c.startswith(e)]) for e in ("low(", "high("))
        wrong = np.flatnonzero(((numbers(rows, "label") < low) | (numbers(rows, "label") > high)).any(1))
    assert page.inner_text("#count b") == f"{len(wrong)} of {CLIPS} clips" and len(wrong)


@pytest.mark.parametrize("name", LABELS)
def test_each_dot_and_count_leads_to_as_many_clips(shops, browser_page, name):
    browser_page.goto((shops[name].project.reports / "index.html").as_uri())
    counts = reports.follow_links(browser_page, "td a, .panels a", most=60)
    assert len(counts) > 20 and all(shown == listed for shown, listed in counts)


@pytest.mark.parametrize(("name", "slip"), [("sentiment", "-3"), ("emotions", "sadness")])
def test_a_label_that_slipped_is_the_most_doubtful(tmp_path, browser_page, name, slip):
    task, label = LABELS[name]
    slipped = []

    def with_slip(z):
        slipped.append(not any(slipped) and len(slipped) % 2 == 0 and z[0] > 1.5 and z[2] < -0.5)
        return slip if slipped[-1] else label(z)

    browser_page.goto((run(tmp_path, task, with_slip).project.reports / "index.html").as_uri())
    assert f"c{slipped.index(True):03}" in browser_page.locator("#doubts ~ div >> nth=0 >> a").all_inner_texts()[:3]


@pytest.mark.slow
@pytest.mark.parametrize("name", LABELS)
def test_dvc_draws_every_plot(shops, tmp_path, name):
    shutil.copytree(shops[name].project.reports, tmp_path / "reports")
    (tmp_path / "dvc.yaml").write_text("plots:" + (ROOT / "dvc.yaml").read_text().rpartition("\nplots:")[2])
    shell(tmp_path, "dvc", "init", "--no-scm")
    shown = json.loads(shell(tmp_path, "dvc", "plots", "show", "--json"))
    assert "errors" not in shown and {path.split("/")[2] for path in shown["data"]} == set(ownership.PLOTS)
    assert all(plot["content"]["data"]["values"] for (plot,) in shown["data"].values())


@pytest.mark.parametrize(("low", "high"), [(0, 1), (-3, 3), (0.0012, 0.0019), (-0.02, 1), (7, 7), (0, 0), (1, 4e6)])
def test_an_axis_has_a_few_ticks_that_span_its_values(low, high):
    ticks = Axis.over("x", low, high).ticks
    assert 2 <= len(ticks) <= 8 and ticks[0] <= low and high <= ticks[-1]
