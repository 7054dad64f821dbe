"""The per-clip store, the loops that fill it, and the HDF5 files made from it."""
