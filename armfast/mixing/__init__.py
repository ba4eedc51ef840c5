"""The mixers, which know candidates only through `armfast.model.learner`."""
