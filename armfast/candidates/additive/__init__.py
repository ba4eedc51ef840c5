"""What AIR and PenalizedAIR share: the axes of the columns, the components, and their terms."""
