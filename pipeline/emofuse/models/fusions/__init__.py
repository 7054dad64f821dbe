"""One file for each fusion, found by its name. Each defines one subclass of `emofuse.models.fusion.Fusion`."""
