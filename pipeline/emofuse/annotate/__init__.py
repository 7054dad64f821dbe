"""A local page for labelling ranges of videos, after AVaTER's annotation tool (section 3.1)."""
