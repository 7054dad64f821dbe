"""The largest inputs that are accepted. docs/data.md says what happens past each."""

MEDIA_HOURS = 12
FRAME_PIXELS = 8192 * 4320
TEXT_CHARACTERS = 10_000
MANIFEST_ROWS = 2_000_000
MANIFEST_BYTES = 1 << 30
CLASSES = 200
LONG_CLIP_SECONDS = 60  # longer clips are used, and listed
