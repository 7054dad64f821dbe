"""The networks: tensors in, tensors out, no I/O."""
