"""The largest inputs that are accepted. docs/data.md says what happens past each."""

MEDIA_HOURS = 12
FRAME_PIXELS = 8192 * 4320
TEXT_CHARACTERS = 10_000
MANIFEST_ROWS = 2_000_000
MANIFEST_BYTES = 1 << 30
CLASSES = 200
LONG_CLIP_SECONDS = 60  # longer clips are used, and listed
# FFmpeg's self-contained formats: a playlist under any name would make it open other files or URLs.
MEDIA_FORMATS = (
    "mov,matroska,avi,flv,asf,mpeg,mpegts,mxf,nut,dv,gif,ivf,h264,hevc,m4v,mpegvideo,yuv4mpegpipe,"
    "wav,w64,aiff,caf,au,nistsphere,flac,ogg,mp3,aac,ac3,amr,wv"
)
