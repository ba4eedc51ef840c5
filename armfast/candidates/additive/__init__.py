"""What AIR and PenalizedAIR share: the axes of the columns, and the components."""
