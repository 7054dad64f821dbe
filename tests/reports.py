"""Two synthetic projects whose reports the browser tests share, and ways to read the page."""

from functools import cache

import numpy as np

import media
from projects import Workshop

EMOTIONS, SPEAKERS, TAKES = ("anger", "fear", "joy"), 60, 8
FEAR_IN_ONE, FEAR_IN_TWO = "\u09ad\u09df", "\u09ad\u09af\u09bc"  # Bangla's two encodings of one word
LONG_TEXT = "on and on " * 69 + "to the end"
TEXTS = {
    "02-0": f"{FEAR_IN_ONE} লাগে",
    "03-0": f"খুব {FEAR_IN_TWO} পাই",
    "04-0": "Café STRASSE, don\u2019t",
    "05-0": "১৯৭১ সালে",
    "06-0": "র\u200d্যাব হঠাত্\u200d এল",
    "07-0": "zero\u200bwidth in room 01",
    "08-0": LONG_TEXT,
    "09-0": "\u200b",
}
MISLABELLED, UNLABELLED, WORST_SPEAKER = ("10-1", "20-2", "30-0"), "11-1", "59"
SMALL = {"data": "corpus", "seeds": 1, "splits.folds": 2}


@cache
def crowd(base, learning_rate=0.02):
    """Sixty speakers, from files of features. 255 clips have no transcript, and one speaker's features are noise."""
    folder, random = base / f"crowd-{learning_rate}", np.random.default_rng(0)
    rows, classes = [], []
    for speaker in range(1, SPEAKERS + 1):
        for take in range(TAKES):
            id, shown = f"{speaker:02}-{take}", (speaker + take) % 3
            text = f"{media.WORDS[[*media.WORDS][shown]]} x{len(rows)}y" if take < 3 + (speaker <= 45) else ""
            label = "" if id == UNLABELLED else EMOTIONS[(shown + (id in MISLABELLED)) % 3]
            rows.append({"id": id, "text": TEXTS.get(id, text), "label": label, "speaker": id[:2]})
            rows[-1]["gender"] = "fm"[speaker % 2]
            classes.append(np.eye(8)[shown] * (3 if id in MISLABELLED else 0 if id[:2] == WORST_SPEAKER else 1.2))
    media.write_manifest(folder / "corpus", rows)
    params = SMALL | {"text": ["ngrams"], "training.epochs": 4, "training.learning_rate": learning_rate}
    for name, modality in (("voice", "audio"), ("face", "video")):
        steps = np.array(classes)[:, None] + random.normal(size=(len(rows), 3, 8))
        np.savez(folder / "corpus" / f"{name}.npz", ids=[row["id"] for row in rows], features=steps)
        params |= {modality: [name], f"extractors.{name}": {"modality": modality, "file": f"{name}.npz"}}
    shop = Workshop(folder, params)
    shop.everything()
    return shop


def studio(folder, tiny):
    """Four speakers in a given split, trained for one epoch, with a file of each kind that a browser may meet."""
    corpus = media.make_corpus(folder / "corpus")
    rows = media.read_csv(corpus / "manifest.csv")
    frames, sound = [media.numbered(number) for number in range(40)], media.voice(4)
    media.write(corpus / "long.mp4", frames, sound)
    media.write(corpus / "late.mp4", frames, stamps=range(30, 70))
    media.wav(corpus / "apart.wav", media.voice(4, 200))
    media.write(corpus / "it's old.avi", frames, sound, video="mpeg4", audio="pcm_s16le")
    media.write(corpus / "mpeg4.mp4", frames[::-1], media.voice(4, 300), video="mpeg4")
    media.write(corpus / "dolby.mp4", frames[5:], media.voice(3.5, 250, 48000), audio="ac3", rate=48000)
    media.clip(corpus / "a folder" / "50% #1? ভয়.mp4", 0, 99)
    special = {
        "span": {"video": "long.mp4", "start": 1.5, "end": 2.5},
        "late": {"video": "late.mp4", "audio": "apart.wav", "start": 1.5, "end": 2.5},
        "avi": {"video": "it's old.avi", "start": 1, "end": 3},
        "mpeg4": {"video": "mpeg4.mp4"},
        "dolby": {"video": "dolby.mp4"},
        "odd name": {"video": "a folder/50% #1? ভয়.mp4"},
        "absolute": {"video": media.clip(folder / "far away" / "far.mp4", 1, 98)},
        "sound": {"video": "", "audio": media.wav(corpus / "alone.wav", media.voice(1, 350)).name},
        "lost": {"video": "secret place/lost.mp4"},
    }
    rows += [rows[-1] | {"id": id, "text": f"take {n}"} | cells for n, (id, cells) in enumerate(special.items())]
    media.write_manifest(corpus, [row | {"split": "test" if row["speaker"] == "s3" else "train"} for row in rows])
    shop = Workshop(folder, tiny | SMALL | {"training.epochs": 1, "frames.crop_faces": False, "frames.size": 224})
    shop.everything()
    return shop


def show(page, shop, address=""):
    page.goto((shop.project.reports / "index.html").as_uri() + address)
    return page


def until(page, condition):
    """The page's security policy forbids the `eval` on which Playwright's own waiting rests."""
    page.evaluate(f"""async () => {{
        for (let tries = 0; !({condition}); tries++) {{
            if (tries > 1500) throw new Error("never came true");
            await new Promise((done) => setTimeout(done, 20));
        }}
    }}""")


def listed(page):
    """The ids of the clips that the filters select, over all pages."""
    return page.evaluate("""() => {
        const ids = () => [...document.querySelectorAll("#list .id")].map((link) => link.textContent);
        const next = () => document.querySelector("#pages a:last-child");
        const found = ids();
        while (next()) found.push(...(next().click(), ids()));
        return found;
    }""")


def follow_links(page, selector, most=200):
    """For links that show a number of clips: that number, and how many clips the list has after a click."""
    return page.evaluate(
        r"""([selector, most]) => {
            const number = (link) => parseInt((link.querySelector("text, title") ?? link).textContent);
            const counts = [...document.querySelectorAll(selector)].filter(
                (link) => link instanceof SVGElement || (link.parentNode.cellIndex && /^\d+$/.test(link.textContent)),
            );
            return counts.filter((_, n) => n % Math.ceil(counts.length / most) === 0).map((link) => {
                link.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true }));
                return [number(link), parseInt(document.querySelector("#count b").textContent)];
            });
        }""",
        [selector, most],
    )
