"""Finding the clips that are re-encoded copies of one another, from what `prepare` has decoded.

A fingerprint is a unit vector and a length. It only nominates pairs, which are then compared in full.
"""
