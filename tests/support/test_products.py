from itertools import product as every

import numpy as np
import pytest

from armfast.support.products import dot, gram, product

LAYOUTS = [np.ascontiguousarray, np.asfortranarray, lambda matrix: matrix.repeat(2, axis=1)[:, ::2]]


@pytest.mark.parametrize(
    ("rows", "inner", "columns"), [(3, 5, 4), (1, 5, 1), (4, 1, 3), (3, 0, 2), (0, 2, 2), (34, 1100, 2), (35, 9, 2)]
)
def test_products_equal_numpys_in_any_layout(rows, inner, columns):
    rng = np.random.default_rng(0)
    left, right, vector = rng.normal(size=(rows, inner)), rng.normal(size=(inner, columns)), rng.normal(size=inner)
    for first, second in every(LAYOUTS, repeat=2):
        np.testing.assert_allclose(product(first(left), second(right)), left @ right)
        np.testing.assert_allclose(gram(first(left)), left @ left.T)
        np.testing.assert_allclose(dot(first(left), vector), left @ vector)
