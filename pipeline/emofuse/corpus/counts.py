"""The counts in prepared clips' notes, which are summed over a corpus."""

from collections.abc import Mapping

COUNTS = ("frames", "faces", "several_faces", "no_voice", "seconds_unheard")


def describe(counts: Mapping[str, float]) -> list[str]:
    """A clause for each sum that is not zero."""
    clauses = []
    if frames := counts.get("frames"):
        clauses.append(f"a face was found in {counts['faces'] / frames:.0%} of frames")
    if clips := counts.get("several_faces"):
        clauses.append(f"{clips:,} clips show several faces")
    if clips := counts.get("no_voice"):
        clauses.append(f"no voice was found in {clips:,} clips")
    if unheard := counts.get("seconds_unheard"):
        share = unheard / max(counts["seconds"], unheard)
        clauses.append(f"{unheard:,.1f} s of sound ({share:.0%}) lie past waveforms.seconds, and are not heard")
    return clauses
