"""Shares the work of Linear and Polynomial candidates, across splits and with each other."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from armfast.candidates.least_squares.powers import power_basis
from armfast.candidates.least_squares.residuals import inflation
from armfast.candidates.least_squares.solve import from_gram, solve
from armfast.candidates.least_squares.splits import MOST_TERMS, SplitSolver
from armfast.forms.function import Function
from armfast.forms.series import Series, Term
from armfast.inputs.batch import Batch
from armfast.inputs.data import Data
from armfast.model.learner import CELLS_PER_BATCH, Family, SharingFamily, SquareSums, Trained
from armfast.support.arrays import Floats, Indices, distinct
from armfast.support.interruption import checkpoint

if TYPE_CHECKING:
    from armfast.candidates.least_squares.learner import PowerLearner

Chain = list["PowerLearner"]  # longest first; the terms of each are the first terms of the longest

_FEW_TERMS = 32


class PowerFamily(SharingFamily):
    """Chains of nested models over one union of their terms. Its learners are in the order of the chains."""

    def __init__(self, chains: Sequence[Chain], data: Data) -> None:
        super().__init__([learner for chain in chains for learner in chain], data)
        self.chains, first = chains, chains[0][0]
        self._place = {term: place for place, term in enumerate(_union(chains))}
        basis = first.basis if len(chains) == 1 else power_basis(first.schema, list(self._place), first.intercept)
        self._solver = SplitSolver(basis, data)
        self._terms = basis.terms.with_shares_of(data)

    @classmethod
    def gather(cls, learners: Sequence[Any], data: Data) -> list[Family]:
        return [family for chains in _share_unions(_link_chains(learners)) for family in cls._divide(chains, data)]

    @classmethod
    def _divide(cls, chains: Sequence[Chain], data: Data) -> list[Family]:
        """Return one family for all these chains, unless sharing would be slower or lose digits."""
        size = len(chains[0][0].terms)
        is_alone = len(chains) == len(chains[0]) == 1
        if size > MOST_TERMS or (is_alone and size > _FEW_TERMS and data.units is None):
            return Family.gather([learner for chain in chains for learner in chain], data)
        family = cls(chains, data)
        if family._solver.solution.is_well_conditioned:
            return [family]
        if len(chains) > 1:
            return [each for chain in chains for each in cls._divide([chain], data)]
        sound_terms = family._solver.solution.count_sound_terms()
        if sound_terms == size:
            return [family]
        sound = [learner for learner in family.learners if len(learner.terms) <= sound_terms]
        return Family.gather(family.learners[: len(family.learners) - len(sound)], data) + cls.gather(sound, data)

    @property
    def batch_size(self) -> int:
        return min(super().batch_size, self.summing_batch_size)

    @property
    def summing_batch_size(self) -> int:
        largest = max(self._solver.size**2, len(self.data) if self.data.units is None else 0)
        return max(2, min(256, CELLS_PER_BATCH // largest))

    def residuals(self, batch: Batch) -> Iterator[Floats]:
        columns, rows = self._solver.columns(slice(None)), batch.training_counts
        for chain, rank, combination, _, _ in self._solve(batch):
            residuals = columns[chain].T @ combination
            if batch.needs_own_residuals:
                residuals *= np.where(batch.is_training, np.sqrt(inflation(rows, rank)), 1)
            yield residuals

    def square_sums(self, batch: Batch, rows: Indices, splits: Indices) -> SquareSums:
        seen, row_of_cell = distinct(rows, len(self.data))
        columns = self._solver.columns(seen) if len(rows) else np.zeros((self._solver.size, 0))
        watched, cells = splits.max(initial=-1) + 1, splits * len(seen) + row_of_cell
        own, test = np.empty((2, len(self.learners), len(batch)))
        residuals, inflate = np.empty((len(own), len(cells))), cache(partial(inflation, batch.training_counts))
        for j, (chain, rank, combination, train, held_out) in enumerate(self._solve(batch)):
            of_all_columns = np.zeros((watched, len(columns)))
            of_all_columns[:, chain] = combination[:, :watched].T
            own[j], test[j] = train * inflate(rank), held_out
            residuals[j] = (of_all_columns @ columns).take(cells)
        return SquareSums(own, test, residuals)

    def refit(self, learner: "PowerLearner") -> Trained:
        solver, places = self._solver, np.array([self._place[term] for term in learner.terms] + [len(self._place)])
        if len(self.chains) == 1:
            solution = solver.solution.leading(len(learner.terms))
        else:
            gram = solver.gram[places[:, None], places]
            solution = from_gram(gram, solver.offset) or solve(learner.basis, self.data)
        # Functions over the same terms merge into one series.
        coefficients = np.zeros(len(self._place))
        coefficients[places[:-1]] = solution.coefficients
        function = Function.of(learner.schema.width, solver.offset, Series(self._terms, coefficients))
        return learner.trained(self.data, solution, function)

    def _solve(self, batch: Batch) -> Iterator[tuple[Indices, int, Floats, Floats, Floats]]:
        """Yield each learner's columns, rank, combinations of them, and training and test square sums."""
        solver, grams = self._solver, self._solver.grams(batch)
        for chain in self.chains:
            checkpoint()
            lengths = np.array([len(learner.terms) for learner in chain])
            if len(self.chains) == 1:
                columns, lengths = np.arange(solver.size), solver.solution.kept.searchsorted(lengths)
            else:
                columns = np.array([self._place[term] for term in chain[0].terms] + [solver.size - 1])
            fits = solver.solve(grams, lengths, columns)
            for model, rank in enumerate(lengths.tolist()):
                sums = fits.train_square_sums[model], fits.test_square_sums[model]
                yield columns, rank, fits.combinations[model], *sums


def _union(chains: Sequence[Chain]) -> dict[Term, None]:
    return dict.fromkeys(term for chain in chains for term in chain[0].terms)


def _link_chains(learners: Sequence["PowerLearner"]) -> list[Chain]:
    chains: list[Chain] = []
    chain_of_prefix: dict[tuple[bool, tuple[Term, ...]], Chain] = {}
    lengths = {len(learner.terms) for learner in learners}
    for learner in sorted(learners, key=lambda learner: -len(learner.terms)):
        chain = chain_of_prefix.get((learner.intercept, learner.terms))
        if chain is None:
            chains.append(chain := [])
            for length in lengths if len(learner.terms) <= MOST_TERMS else ():
                chain_of_prefix.setdefault((learner.intercept, learner.terms[:length]), chain)
        chain.append(learner)
    return chains


def _share_unions(chains: list[Chain]) -> list[list[Chain]]:
    """Group the chains so that no union is much larger than its longest chain, as a Gram matrix costs its square."""
    groups: list[tuple[set[Term], list[Chain]]] = []
    for chain in chains:
        terms = set(chain[0].terms)
        for union, group in groups[-8:]:
            longest = group[0][0]
            limit = min(MOST_TERMS, max(_FEW_TERMS, 2 * len(longest.terms)))
            if longest.intercept == chain[0].intercept and len(union | terms) <= limit:
                union |= terms
                group.append(chain)
                break
        else:
            groups.append((terms, [chain]))
    return [group for _, group in groups]
