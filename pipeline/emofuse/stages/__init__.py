"""The stages of dvc.yaml. Each is a function of a project and its settings."""
