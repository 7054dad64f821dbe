"""Re-encoded copies, and the folds of corpora whose clips are related in several ways."""

import shutil
import subprocess

import numpy as np
import pytest

import media
from emofuse.corpus import demo, index
from emofuse.corpus.copies import neighbours, sound
from emofuse.files import read_json
from emofuse.stages import copies, prepare
from projects import Workshop
from surveys import survey

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg on PATH")
LIGHT = {"data": "corpus", "frames.crop_faces": False, "waveforms.gating": 0}


def babble(seed, syllables=6):
    """Syllables that each have their own pitch and timbre."""
    random, time = np.random.default_rng(seed), np.arange(2400) / 16000
    parts = [
        np.hanning(len(time)) * (random.random(12) ** 3 @ np.sin(2 * np.pi * np.outer(np.arange(1, 13), pitch * time)))
        for pitch in random.uniform(100, 280, syllables)
    ]
    return (0.1 * np.concatenate(parts)).astype(np.float32)


def film(seed):
    """One scene in every film, over which a blot wanders."""
    random, (y, x) = np.random.default_rng(seed), np.mgrid[:96, :128]
    path = np.linspace(*random.uniform(20, 80, (2, 2)), 20)
    greys = [
        120 + 60 * np.sin(x / 9) * np.cos(y / 13) + 60 * np.exp(-((x - a) ** 2 + (y - b) ** 2) / 200) for a, b in path
    ]
    return np.repeat(np.array(greys, np.uint8)[..., None], 3, -1)


def convert(source, name, options):
    subprocess.run(["ffmpeg", "-v", "error", "-i", source, *options.split(), source.with_name(name)], check=True)
    return name


def found(shop, kind):
    return {frozenset(ids) for ids in read_json(shop.project.features / "prepared" / kind / "copies.json")}


def listed(folder, column, names):
    media.write_manifest(folder / "corpus", [{column: name, "label": "ab"[n % 2]} for n, name in enumerate(names)])


@needs_ffmpeg
def test_sound_is_matched_through_codecs_rates_gains_and_offsets(tmp_path):
    forms = {
        "flac": "",
        "mp3": "-b:a 32k -ar 44100",
        "opus": "-b:a 16k -af volume=0.2",
        "aac": "-b:a 32k",
        "au": "-ar 8000 -c:a pcm_mulaw -af adelay=40",
        "ogg": "-ss 0.03",
    }
    originals = [media.wav(tmp_path / "corpus" / f"{n}.wav", babble(n)) for n in range(12)]
    pairs = [(p.name, convert(p, f"copy.{form}", forms[form])) for p, form in zip(originals, forms, strict=False)]
    listed(tmp_path, "audio", [path.name for path in originals] + [copy for _, copy in pairs])
    shop = Workshop(tmp_path, {"data": "corpus"})
    fold = {row.id: row.fold for row in survey(shop).rows}
    assert found(shop, "waveforms") == set(map(frozenset, pairs))
    assert all(fold[one] == fold[other] for one, other in pairs)


@needs_ffmpeg
def test_pictures_are_matched_through_codecs_sizes_and_brightness_but_a_cover_is_not(tmp_path):
    forms = {"mkv": "-vf scale=64:48", "avi": "-c:v mpeg4 -q:v 6", "mov": "-vf eq=brightness=0.05:contrast=0.8"}
    originals = [media.write(tmp_path / "corpus" / f"{n}.mp4", film(n)) for n in range(8)]
    pairs = [(p.name, convert(p, f"copy.{form}", forms[form])) for p, form in zip(originals, forms, strict=False)]
    covers = [media.write(tmp_path / "corpus" / f"cover{n}.mp4", [film(9)[0]] * 5, babble(n)) for n in range(2)]
    listed(tmp_path, "video", [path.name for path in originals + covers] + [copy for _, copy in pairs])
    shop = Workshop(tmp_path, LIGHT)
    survey(shop)
    assert found(shop, "frames") == set(map(frozenset, pairs))


def test_the_tests_own_near_alike_clips_are_no_copies(trained):
    assert not found(trained, "waveforms") and not found(trained, "frames")


@pytest.mark.slow
def test_the_demos_near_alike_clips_are_no_copies(tmp_path):
    demo.generate(tmp_path / "corpus")
    shop = Workshop(tmp_path, {"data": "corpus"})
    survey(shop)
    assert not found(shop, "waveforms") and not found(shop, "frames")


def test_a_copy_counts_across_a_given_split_and_its_other_label_is_named(tmp_path):
    rows = [{"audio": f"{n}.wav", "label": "ab"[n % 2], "split": "train" if n < 6 else "test"} for n in range(8)]
    for n in range(8):
        media.wav(tmp_path / "corpus" / f"{n}.wav", babble(n))
    media.write(tmp_path / "corpus" / "0.flac", sound=babble(0), audio="flac")
    media.write_manifest(tmp_path / "corpus", [*rows, {"audio": "0.flac", "label": "b", "split": "test"}])
    facts = survey(Workshop(tmp_path, LIGHT))
    assert facts.repeated == {"0.flac"}
    assert facts.caveats == ["speakers may overlap: none are named", "1 test clip repeats training media"]
    assert "'b', but its copy '0.wav' is 'a' [0.flac]" in "\n".join(facts.closing_lines())


def test_a_change_to_the_fingerprint_decodes_nothing_and_changes_no_key(shop, monkeypatch, capsys):
    survey(shop)
    before, calls = (shop.project.features / "prepared" / "waveforms" / "clips.json").read_bytes(), []
    monkeypatch.setattr(sound, "fingerprint", lambda samples, real=sound.fingerprint: calls.append(1) or real(samples))
    survey(shop)
    assert not calls
    capsys.readouterr()
    monkeypatch.setattr(copies, "code_version", lambda *modules, **options: "edited")
    survey(shop)
    assert len(calls) == 24 and "waveforms: 24 ready (0 decoded now)" in capsys.readouterr().out
    assert (shop.project.features / "prepared" / "waveforms" / "clips.json").read_bytes() == before


def test_new_clips_cost_only_their_own_comparisons(tmp_path, monkeypatch):
    (corpus := tmp_path / "corpus").mkdir()
    rows = []
    for number in range(16):  # eight recordings, each also with a little hiss
        hiss = np.random.default_rng(number).normal(0, 0.002 * (number % 2), 14400)
        media.wav(corpus / f"{number}.wav", babble(number // 2) + hiss)
        rows.append({"id": f"{number:02}", "audio": f"{number}.wav", "label": "ab"[number // 2 % 2]})
    shop, calls = Workshop(tmp_path, LIGHT | {"splits.folds": 2}), []
    monkeypatch.setattr(sound, "match", lambda *pair, real=sound.match: calls.append(1) or real(*pair))
    for count in (14, 16):
        calls.clear()
        media.write_manifest(corpus, rows[:count])
        survey(shop)
    found = read_json(shop.project.features / "prepared" / "waveforms" / "copies.json")
    assert sorted(found) == [[f"{number:02}", f"{number + 1:02}"] for number in range(0, 16, 2)]
    assert 1 <= len(calls) < 8


def test_the_trees_find_the_pairs_that_comparing_all_would():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(4000, 100)).astype(np.float32)
    vectors[2000:] = vectors[:2000] + 0.4 * vectors[2000:]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    every = set(map(tuple, np.argwhere(np.triu(vectors @ vectors.T, 1) >= 0.7).tolist()))
    pairs = set(neighbours.pairs(vectors, np.ones(4000), sound.NEAR))
    assert len(every) == 2000 and pairs <= every and len(pairs) >= 1990


def related_clips(random, folder, family, kind):
    """Manifest rows whose clips are all related in one way."""
    samples, name = babble(random.integers(1 << 30), 10), f"{family}.wav"
    media.wav(folder / name, samples)
    if kind == "spans":
        return [{"audio": name, "start": start, "end": start + 1.2} for start in (0, 0.15, 0.3)]
    if kind == "speaker":
        for take in range(2):
            media.wav(folder / f"{take}-{name}", np.roll(samples, 4800 * (take + 1)))
        return [{"audio": file, "speaker": f"s{family}"} for file in (name, f"0-{name}", f"1-{name}")]
    if kind == "file":
        shutil.copyfile(folder / name, folder / f"again-{name}")
        return [{"audio": name}, {"audio": f"again-{name}"}]
    suffix, codec = {"lossless": ("flac", "flac"), "lossy": ("m4a", "aac")}[kind]
    media.write(folder / f"{family}.{suffix}", sound=samples * random.uniform(0.3, 1), audio=codec)
    return [{"audio": name}, {"audio": f"{family}.{suffix}"}]


@pytest.mark.parametrize("seed", range(4))
def test_meaningless_labels_score_at_chance_whatever_the_mix_of_related_clips(tmp_path, seed):
    """The nearest training clip answers, since no model gains more from a leak."""
    random, folder, families, rows = np.random.default_rng(seed), tmp_path / "corpus", 36, []
    named = seed % 2 == 0
    possible = ["spans", "file", "lossless", "lossy", *["speaker"] * named]
    kinds = random.choice(possible, families, p=random.dirichlet([2] * len(possible)))
    for family, (kind, label) in enumerate(zip(kinds, random.choice(list("abc"), families), strict=True)):
        for row in related_clips(random, folder, family, kind):
            # A copy under another speaker's name is tied by nothing but its sound.
            rows.append({"id": f"{len(rows):03}", "label": label, "speaker": f"only{len(rows)}" * named} | row)
    media.write_manifest(folder, rows)
    shop = Workshop(tmp_path, LIGHT)
    facts = survey(shop)
    inputs = prepare.inputs_of(shop.project, shop.settings, "audio")
    waves = [inputs.load(source).samples for source in index.read_sources(shop.project.index, "audio")]
    spectra = np.array([np.abs(np.fft.rfft(wave, 1 << 15))[:7000] for wave in waves])
    likeness, labels = np.corrcoef(spectra) - 2 * np.eye(len(rows)), np.array([row.label for row in facts.rows])
    assert np.mean(labels[likeness.argmax(1)] == labels) > 0.9, "with no folds, the leak is there to be had"
    folds = np.array([row.fold for row in facts.rows])
    accuracy = np.mean(labels[np.where(folds[:, None] == folds, -2, likeness).argmax(1)] == labels)
    assert accuracy <= 1 / 3 + 2.5 * np.sqrt(2 / 9 / families) and not facts.crossings
