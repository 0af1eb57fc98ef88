"""What jobs leave in storage: paths, whole outputs, manifests, models and the index store."""
