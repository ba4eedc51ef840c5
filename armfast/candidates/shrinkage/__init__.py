"""What PenalizedAIR and MaternRidge share: ridge regression, and the shrunk main effects that both start from."""
