"""Hints from the residuals: which small term would help most at some place in a form."""

from functools import cached_property
from itertools import combinations

import numpy as np

from evoscope_engine.algorithms.fit.laws.algebra import Undefined, power
from evoscope_engine.algorithms.fit.laws.fitting import PROBE, Fit, Freedom, Rows
from evoscope_engine.algorithms.fit.laws.forms import PERIODIC, Base, Factor, Form, Term, bracket, call
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.kernels.lanes import WIDTH
from evoscope_engine.kernels.scanning import ANY_WAVES, GAIN, ITSELF, ROUND_WAVES, scan
from evoscope_engine.primitives import portable

ROWS = 320
PRODUCTS, WAVE_PRODUCTS, WAVE_MULTIPLES = 200, 70, 12
# Now and then a few single variables are tried with waves so short that few rows fall on each.
SHORT_WAVE_CHANCE, SHORT_WAVE_PRODUCTS, SHORT_WAVE_MULTIPLES = 0.15, 6, 150
# Sums and differences are offered for this many pairs of variables whose magnitudes are alike.
PAIRS, ALIKE = 45, 8.0
# The chance of passing over each hint for the next best.
PASS_CHANCE = 0.45


class Hints:
    """*Pieces* are what new terms are made of: powers of variables, their sums and differences."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.length = min(ROWS, -(-rows.count // WIDTH) * WIDTH)
        self.values = rows.values[:, np.arange(self.length) % rows.count]
        self.waves = not rows.variables.functions.isdisjoint(PERIODIC)

    @cached_property
    def pieces(self) -> tuple[list[tuple[Factor, ...]], Floats, Floats]:
        """Return each piece, its values, and its running share of the chance to be drawn. The first is 1."""
        variables, values = self.rows.variables, self.values
        bases: list[tuple[Base, Floats, float]] = [
            (variable, values[variable], 1.0) for variable in variables.numeric
        ]
        sizes = np.abs(values).mean(axis=1)
        few = variables.primary[:PAIRS]
        pairs = [(a, b) for a, b in combinations(few, 2) if sizes[a] / ALIKE < sizes[b] < sizes[a] * ALIKE]
        for a, b in pairs if len(pairs) <= PAIRS else ():
            for sign, chance in ((-1.0, 0.5), (1.0, 0.15)):
                pair = bracket(Term(1.0, ((a, 1.0),)), Term(sign, ((b, 1.0),)))
                bases.append((pair, values[a] + sign * values[b], chance * len(few) / len(pairs)))
        found: list[tuple[tuple[Factor, ...], Floats, float]] = [((), np.ones(self.length), 0.0)]
        for base, own, chance in bases:
            found += [(((base, 1.0),), own, chance), (((base, 2.0),), own * own, 0.4 * chance)]
            if (own.min() > 0 or own.max() < 0) and variables.allows(-1.0):
                found += [
                    (((base, -1.0),), 1 / own, 0.8 * chance),
                    (((base, -2.0),), 1 / (own * own), 0.3 * chance),
                ]
        factors, table, chances = zip(*found, strict=True)
        return list(factors), np.array(table), np.cumsum(chances) / (sum(chances) or 1.0)

    def random_term(self, random: np.random.Generator) -> Term:
        """Return a product of a few pieces, scaled to a typical magnitude of 1."""
        product = self._products(1, random)[0]
        size = float(np.mean(np.abs(self.pieces[1][product].prod(axis=0))))
        return self._term(product, 1 / size)

    def magnitude(self, term: Term) -> float:
        """Return the mean size of a term's values."""
        solver = self.rows.solver
        slopes = solver.slopes(Fit((Term(PROBE, term.factors),), self.rows).unknowns)
        return abs(term.scale) * float(np.sum(np.abs(slopes[0])) / np.sum(solver.factors))

    def best_term(self, probed: Form, freedom: Freedom, wave: bool, random: np.random.Generator) -> Term:
        """Return a promising multiple of the term whose scale is PROBE, as a term to multiply it by."""
        fit = Fit(probed, self.rows, freedom)
        slopes = self.rows.solver.slopes(fit.unknowns)[:, : self.length]
        probe = int(np.flatnonzero(fit.unknowns.numbers == PROBE)[0])
        response, basis = slopes[probe].copy(), np.delete(slopes, probe, axis=0)
        mode, multiples = ITSELF, 0
        if not wave:
            products = self._products(PRODUCTS, random, singles=True)
        elif random.random() < SHORT_WAVE_CHANCE:
            mode, multiples = ANY_WAVES, SHORT_WAVE_MULTIPLES
            products = self._products(SHORT_WAVE_PRODUCTS, random) * [1, 0, 0]
        else:
            mode, multiples = (ROUND_WAVES, 4) if random.random() < 0.55 else (ANY_WAVES, WAVE_MULTIPLES)
            products = self._products(WAVE_PRODUCTS, random, singles=True, squares=False)
        results = scan(basis, response, self.pieces[1], products, mode, multiples)
        gains, firsts = np.unique(results[:, GAIN], return_index=True)
        rank = 0
        while rank + 1 < gains.size and random.random() < PASS_CHANCE:
            rank += 1
        gain, frequency, sine, cosine = results[firsts[-1 - rank]].tolist()
        if not gain > 0:
            raise Undefined
        if not wave:
            return self._term(products[firsts[-1 - rank]], sine)
        angle = self._term(products[firsts[-1 - rank]], frequency)
        if not sine or not cosine:
            return Term(sine + cosine, ((call("sin" if sine else "cos", angle), 1.0),))
        phase = float(portable.apply("atan", cosine / sine))
        size = sine * power(1 + (cosine / sine) * (cosine / sine), 0.5)
        return Term(size, ((call("sin", angle, Term(phase)), 1.0),))

    def _term(self, product: Ints, scale: float) -> Term:
        return Term(scale, tuple(factor for piece in product for factor in self.pieces[0][piece]))

    def _products(
        self, count: int, random: np.random.Generator, singles: bool = False, squares: bool = True
    ) -> Ints:
        """Draw products of up to three pieces, and with `singles` add as many lone pieces, or all."""
        factors, _, chances = self.pieces
        products = np.searchsorted(chances, random.random((count, 3)), side="right") % len(factors)
        products[:, 1:] *= random.random((count, 1)) < ([0.97, 0.45] if singles else [0.55, 0.2])
        if singles:
            lone = np.zeros((min(len(factors), 2 * count), 3), np.int64)
            lone[:, 0] = random.permutation(len(factors))[: len(lone)]
            products = np.concatenate([lone, products])
        # A base's square follows it, as does that of its reciprocal.
        return products if squares else products - (products > 0) * (1 - products % 2)
