"""Hints from the residuals: which small term would help most at some place in a form."""

import math
from functools import cached_property
from itertools import combinations

import numpy as np

from evoscope_engine.algorithms.fit.laws.algebra import Undefined
from evoscope_engine.algorithms.fit.laws.fitting import PROBE, Fit, Freedom, Rows
from evoscope_engine.algorithms.fit.laws.forms import PERIODIC, Base, Factor, Form, Term, bracket, call
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.kernels.lanes import WIDTH
from evoscope_engine.kernels.scanning import ANY_WAVES, GAIN, ITSELF, ROUND_WAVES, SHIFTED_WAVES, scan
from evoscope_engine.primitives import portable

ROWS = 320
PRODUCTS, WAVE_PRODUCTS, WAVE_MULTIPLES = 200, 70, 12
ROUND_MULTIPLES, FREE_WAVE_CHANCE = 4, 0.4
HANDICAPS = {ITSELF: 1.0, ROUND_WAVES: 1.1, SHIFTED_WAVES: 1.0, ANY_WAVES: 0.6}
# Now and then a few single variables are tried with waves so short that few rows fall on each.
SHORT_WAVE_CHANCE, SHORT_WAVE_PRODUCTS, SHORT_WAVE_MULTIPLES = 0.1, 4, 150
# Sums and differences are offered for this many pairs of variables whose magnitudes are alike.
PAIRS, ALIKE = 45, 8.0
# The chance of passing over each hint for the next best.
PASS_CHANCE = 0.4
# Times this, a product keeps only its first piece.
ALONE: Ints = np.array([1, 0, 0])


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
            for sign, chance in ((-1.0, 0.35), (1.0, 0.08)):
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

    def best_term(self, probed: Form, freedom: Freedom, waves: bool, random: np.random.Generator) -> Term:
        """Return a promising multiple of the term whose scale is PROBE, as a term to multiply it by."""
        fit = Fit(probed, self.rows, freedom)
        slopes = self.rows.solver.slopes(fit.unknowns)[:, : self.length]
        probe = int(np.flatnonzero(fit.unknowns.numbers == PROBE)[0])
        response, basis = slopes[probe].copy(), np.delete(slopes, probe, axis=0)
        trials = [(ITSELF, 0, self._products(PRODUCTS, random, singles=True))]
        if waves and self.waves:
            angles = self._products(WAVE_PRODUCTS, random, singles=True, squares=False)
            trials.append((ROUND_WAVES if random.random() < 0.5 else SHIFTED_WAVES, ROUND_MULTIPLES, angles))
            if random.random() < SHORT_WAVE_CHANCE:
                trials.append(
                    (ANY_WAVES, SHORT_WAVE_MULTIPLES, self._products(SHORT_WAVE_PRODUCTS, random) * ALONE)
                )
            elif random.random() < FREE_WAVE_CHANCE:
                trials.append((ANY_WAVES, WAVE_MULTIPLES, angles))
        found = [
            self._drawn(scan(basis.copy(), response, self.pieces[1], products, *how), random)
            for *how, products in trials
        ]
        # A wave has more ways to fit by chance, and a product's exponents will still be tuned.
        merits = [
            result[GAIN] * HANDICAPS[mode] * (0.5 + random.random())
            for (_, result), (mode, _, _) in zip(found, trials, strict=True)
        ]
        best = merits.index(max(merits))
        (place, (gain, frequency, sine, cosine)), (mode, _, products) = found[best], trials[best]
        if not gain > 0:
            raise Undefined
        if mode == ITSELF:
            return self._term(products[place], sine)
        angle = self._term(products[place], frequency)
        if not sine or not cosine:
            return Term(sine + cosine, ((call("sin" if sine else "cos", angle), 1.0),))
        slope = cosine / sine
        wave = call("sin", angle, Term(float(portable.apply("atan", slope))))
        return Term(sine * math.sqrt(1 + slope * slope), ((wave, 1.0),))

    def _drawn(self, results: Floats, random: np.random.Generator) -> tuple[int, list[float]]:
        """Return the place and the row of one of the best results."""
        places = np.unique(results[:, GAIN], return_index=True)[1].tolist()
        while len(places) > 1 and random.random() < PASS_CHANCE:
            places.pop()
        return places[-1], results[places[-1]].tolist()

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
            lone = random.permutation(np.arange(len(factors))[:: 1 if squares else 2])[: 2 * count]
            products = np.concatenate([lone[:, None] * ALONE, products])
        if squares:
            return products
        # A base's square follows it, as does that of its reciprocal.
        return products - (products > 0) * (1 - products % 2)
