"""The default encoders as int8 graphs for ONNX Runtime, which start and run without torch or transformers.

A graph is written straight from the checkpoint. That takes under a second, so nothing is kept between runs.
"""
