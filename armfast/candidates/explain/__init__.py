"""How a fitted series explains itself: standard errors, marginal effects, components and Sobol indices."""
