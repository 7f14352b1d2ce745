"""Judge labels by a model (`audit`), a model by labels (`evaluate`), and describe a model (`info`)."""
