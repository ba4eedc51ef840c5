"""The built-in estimators. Each works alone, or as a candidate through `armfast.model.learner`."""
