"""resource.k8s.io/v1 into the device model."""
