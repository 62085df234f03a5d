"""Other GP libraries, set as close to Evoscope's defaults as they allow, each on one thread."""

import operator
import random
import time
from functools import partial
from typing import NamedTuple

import numpy as np

from evoscope_engine import Problem

POPULATION = 500


class Run(NamedTuple):
    seconds: float
    generations: int
    evaluations: int
    mean_length: float  # of the last population


def training(problem: Problem):
    return problem.X[: problem.train_rows], problem.y[: problem.train_rows]


def operon(problem: Problem, seed: int, generations: int, **changes) -> Run:
    from pyoperon.sklearn import SymbolicRegressor

    settings = {
        "allowed_symbols": "add,sub,mul,div,exp,log,constant,variable",
        "population_size": POPULATION,
        "generations": generations,
        "max_evaluations": 10**9,
        "max_length": 50,
        "max_depth": 10,
        "initialization_method": "ptc2",
        "initialization_max_length": 50,
        "tournament_size": 5,
        "optimizer_iterations": 0,
        "objectives": ["r2"],
        "n_threads": 1,
        "random_state": seed,
    }
    regressor = SymbolicRegressor(**settings | changes)
    began = time.process_time()
    regressor.fit(*training(problem))
    seconds = time.process_time() - began
    lengths = [member.Genotype.Length for member in regressor.individuals_[: regressor.population_size]]
    return Run(
        seconds, regressor.stats_["generations"], regressor.stats_["evaluation_count"], np.mean(lengths)
    )


def operon_offspring_selection(problem: Problem, seed: int, evaluations: int) -> Run:
    return operon(
        problem,
        seed,
        1000,
        population_size=200,
        max_evaluations=evaluations,
        offspring_generator="os",
        comparison_factor=1,
        max_selection_pressure=200,
        female_selector="proportional",
        male_selector="random",
    )


def gplearn(problem: Problem, seed: int, generations: int) -> Run:
    """gplearn has no exp and no size limit; its default parsimony pressure keeps trees from bloating."""
    from gplearn.genetic import SymbolicTransformer

    search = SymbolicTransformer(
        population_size=POPULATION,
        generations=generations + 1,
        tournament_size=5,
        function_set=("add", "sub", "mul", "div", "log"),
        const_range=(-20, 20),
        random_state=seed,
    )
    began = time.process_time()
    with np.errstate(all="ignore"):
        search.fit(*training(problem))
    seconds = time.process_time() - began
    done = search.run_details_["generation"][-1]
    return Run(seconds, done, POPULATION * (done + 1), search.run_details_["average_length"][-1])


def deap(problem: Problem, seed: int, generations: int, statistics=lambda pset: None) -> Run:
    """DEAP's own generation loop, with trees evaluated by NumPy over whole columns."""
    from deap import algorithms, base, gp, tools

    X, y = training(problem)
    columns = np.ascontiguousarray(X.T)
    symbols = gp.PrimitiveSet("model", len(columns))
    for function in (np.add, np.subtract, np.multiply, np.divide, np.exp, np.log):
        symbols.addPrimitive(function, function.nin)
    symbols.addEphemeralConstant("constant", partial(random.uniform, -20, 20))

    class Quality(base.Fitness):
        weights = (1.0,)

    class Individual(gp.PrimitiveTree):
        def __init__(self, nodes):
            super().__init__(nodes)
            self.fitness = Quality()

    def quality(tree):
        output = np.broadcast_to(gp.compile(tree, symbols)(*columns), y.shape)
        return (float(np.nan_to_num(np.corrcoef(output, y)[0, 1] ** 2, posinf=0)),)

    toolbox = base.Toolbox()
    toolbox.register("evaluate", quality)
    toolbox.register("select", tools.selTournament, tournsize=5)
    toolbox.register("mate", gp.cxOnePointLeafBiased, termpb=0.1)
    toolbox.register("mutate", gp.mutUniform, expr=partial(gp.genGrow, min_=0, max_=3), pset=symbols)
    for name in ("mate", "mutate"):
        toolbox.decorate(name, gp.staticLimit(len, 50), gp.staticLimit(operator.attrgetter("height"), 9))
    random.seed(seed)
    began = time.process_time()
    population = [Individual(gp.genHalfAndHalf(symbols, 1, 4)) for _ in range(POPULATION)]
    with np.errstate(all="ignore"):
        population, log = algorithms.eaSimple(
            population, toolbox, 1.0, 0.25, generations, stats=statistics(symbols), verbose=False
        )
    seconds = time.process_time() - began
    return Run(seconds, generations, sum(log.select("nevals")), np.mean([len(tree) for tree in population]))
