"""The estimator and its parts: probes, their blend, and networks."""
