"""Muster: a kube-scheduler extender that places whole pod groups."""
