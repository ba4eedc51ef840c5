"""The few shapes that fitted functions are made of. Each has a twin in the C evaluator, `src/evaluator/`."""
