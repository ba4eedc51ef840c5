"""What a component must gain, beyond the criterion's price for its terms, to enter a greedy search's model.

Without a toll, about one idle component in six would lower the criterion by chance. The best of m idle ones gains
about 2 log m times the noise variance, so that is the toll, where m counts the components of the same order.
A column that no other component uses costs a little more, as interactions tend to join columns that matter.
"""

import numpy as np

from armfast.candidates.air.catalogue import Catalogue
from armfast.support.arrays import Floats, Indices


class Tolls:
    def __init__(self, catalogue: Catalogue) -> None:
        layout, searched = catalogue.layout, catalogue.searched
        self._places = layout.members + 1  # so that the padding is 0
        rivals = np.bincount(layout.orders[searched], minlength=layout.members.shape[1] + 1)
        self._entry = 2 * np.log(np.maximum(rivals, 1))[layout.orders]
        columns = int(np.count_nonzero(np.bincount(self._places[searched].ravel())[1:]))
        self._per_column = np.log(min(columns, len(searched))) / 2
        self._axes = len(layout.axes)

    def at(self, counts: Indices) -> Floats:
        """Return each component's toll, given the truncation of the others."""
        is_used = counts > 0
        uses = np.bincount(self._places[is_used].ravel(), minlength=self._axes + 1)
        uses[0] = -1
        return self._entry + self._per_column * (uses[self._places] == is_used[:, None]).sum(axis=1)
