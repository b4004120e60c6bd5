"""FLARE's workload intents, as pods for `plan`."""
