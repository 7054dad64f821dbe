"""From a clip's source to what extractors read: frames, a waveform or a transcript."""
