"""The HTTP listeners: kube-scheduler's verbs, and status."""
