"""The settings of selection and variation. Defaults are those of Winkler et al. (2018)."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from evoscope_engine.algorithms.settings import Settings, setting
from evoscope_engine.components import Choice, Component, OneOf, name_of
from evoscope_engine.kernels.growth import Grammar
from evoscope_engine.kernels.variation import Variation
from evoscope_engine.operators.selection import SELECTORS
from evoscope_engine.operators.variation import MUTATIONS, opcode_of
from evoscope_engine.registry import Registry

Selector: TypeAlias = Annotated[Choice, OneOf(SELECTORS)]
Mutation: TypeAlias = Annotated[Choice, OneOf(MUTATIONS)]

_SHAKING = ("shake_deviation", "shake_factor_deviation", "input_redraw_probability")


def _chance(group: str, default: float, title: str, description: str) -> Any:
    return setting(group, default, title, description, ge=0, le=1)


def _number(group: str, default: float, title: str, description: str, lowest: float = -1e100) -> Any:
    return setting(group, default, title, description, ge=lowest, le=1e100)


class BreedingSettings(Settings):
    objective: Literal["r2", "mse"] = setting(
        "Population",
        "r2",
        "Objective",
        "r2: the squared correlation with the target, so scale and offset come for free. "
        "mse: minus the mean squared error of the unscaled output.",
    )

    selector: Selector = setting(
        "Selection",
        "tournament",
        "Selector",
        "How parents are chosen.",
    )
    tournament_size: int = setting(
        "Selection",
        5,
        "Tournament size",
        "Contestants in a tournament. More means greedier.",
        ge=1,
        le=10_000,
    )
    rank_pressure: float = setting(
        "Selection",
        4.0,
        "Rank pressure",
        "For the rank selector: 1 is nearly uniform, more is greedier.",
        ge=1,
        le=100,
    )

    crossover_rate: float = _chance(
        "Variation", 1.0, "Crossover rate", "The chance that a child gets a subtree of its second parent."
    )
    mutation_rate: float = _chance(
        "Variation", 0.25, "Mutation rate", "The chance that a child is mutated after crossover."
    )
    mutations: tuple[Mutation, ...] = setting(
        "Variation",
        ("single_point", "multi_point", "remove_branch", "replace_branch"),
        "Mutations",
        "Equally likely. single_point shakes one leaf and multi_point all. A random subtree gives way to "
        "a leaf (remove_branch), a PTC2 tree (replace_branch) or a tree made by the grow method (subtree).",
        min_length=1,
        max_length=50,
    )
    mutants: int = setting(
        "Variation",
        0,
        "Mutants",
        "Children per generation that are made by mutation alone, from one parent.",
        ge=0,
        le=1_000_000,
    )
    function_cut_probability: float = _chance(
        "Variation", 0.9, "Cuts at functions", "The chance that crossover picks a function node, not a leaf."
    )
    shake_deviation: float = _number(
        "Variation", 1.0, "Shake: added noise", "Standard deviation of what shaking adds to a constant.", 0
    )
    shake_factor_deviation: float = _chance(
        "Variation",
        0.03,
        "Shake: factor noise",
        "Standard deviation of the factor on a constant or a weight.",
    )
    input_redraw_probability: float = _chance(
        "Variation",
        1.0,
        "Shake: new input",
        "The chance that shaking a variable also draws its input afresh.",
    )

    max_depth: int = setting(
        "Trees", 10, "Depth limit", "The most levels in a tree; a leaf has one.", ge=1, le=100
    )
    initialisation: Literal["ptc2", "ramped"] = setting(
        "Trees",
        "ptc2",
        "Initialisation",
        "ptc2: lengths spread evenly up to the limit. ramped: half full and half grown, at several depths.",
    )
    min_initial_depth: int = setting(
        "Trees", 2, "Ramp: fewest levels", "The smallest depth in ramped initialisation.", ge=1, le=100
    )
    max_initial_depth: int = setting(
        "Trees",
        6,
        "Ramp: most levels",
        "The largest depth in ramped initialisation and subtree mutation.",
        ge=1,
        le=100,
    )
    constant_min: float = _number("Trees", -20.0, "Smallest constant", "New constants are uniform from here.")
    constant_max: float = _number("Trees", 20.0, "Largest constant", "New constants are uniform up to here.")
    fixed_constants: tuple[Annotated[float, Field(ge=-1e100, le=1e100)], ...] = setting(
        "Trees", (), "Fixed constants", "If any are given, these are the only constants.", max_length=100
    )
    weighted_variables: bool = setting(
        "Trees",
        True,
        "Weighted variables",
        "A variable is one node: its input times a weight, or else times 1.",
    )
    weight_mean: float = _number("Trees", 1.0, "Mean weight", "The mean of new variables' weights.")
    weight_deviation: float = _number(
        "Trees", 1.0, "Spread of weights", "The standard deviation of new variables' weights.", 0
    )

    @property
    def quality_kind(self) -> Literal["r2", "mse"]:
        return self.objective

    @property
    def depth_limit(self) -> int:
        return self.max_depth

    @property
    def ramped(self) -> bool:
        return self.initialisation == "ramped"

    @property
    def brood_size(self) -> int:
        """The number of children among which there are `mutants`."""
        return self.population_size

    @property
    def crosses(self) -> bool:
        return self.crossover_rate > 0 and self.mutants < self.brood_size

    @property
    def mutates(self) -> bool:
        return self.mutation_rate > 0 or self.mutants > 0

    def grammar(self, inputs: int) -> Grammar:
        return (
            super()
            .grammar(inputs)
            ._replace(
                min_initial_depth=min(self.min_initial_depth, self.max_depth),
                max_initial_depth=min(self.max_initial_depth, self.max_depth),
                fixed_constants=np.array(self.fixed_constants, np.float64),
                constant_min=self.constant_min,
                constant_max=self.constant_max,
                weighted_variables=self.weighted_variables,
                weight_mean=self.weight_mean,
                weight_deviation=self.weight_deviation,
            )
        )

    def rates(self, mutations: Sequence[Choice]) -> Variation:
        return Variation(
            crossover_rate=self.crossover_rate,
            function_cut_probability=self.function_cut_probability,
            mutation_rate=self.mutation_rate,
            mutations=np.array(list(map(opcode_of, mutations)), np.int64),
            shake_deviation=self.shake_deviation,
            shake_factor_deviation=self.shake_factor_deviation,
            input_redraw_probability=self.input_redraw_probability,
        )

    @classmethod
    def registries(cls) -> dict[str, Registry[Component]]:
        return {"selector": SELECTORS, "mutations": MUTATIONS} | super().registries()

    def idle_settings(self) -> dict[str, str]:
        selector = name_of(self.selector)
        mutations = set(map(name_of, self.mutations)) if self.mutates else set()
        fixed, unweighted = bool(self.fixed_constants), not self.weighted_variables
        rules = [
            (selector != "tournament", f"the selector is {selector}", ["tournament_size"]),
            (selector != "rank", f"the selector is {selector}", ["rank_pressure"]),
            (
                self.mutants == self.brood_size,
                "all children are mutants",
                ["crossover_rate", "mutation_rate"],
            ),
            (not self.crosses, "there is no crossover", ["function_cut_probability"]),
            (not mutations, "there is no mutation", ["mutations"]),
            (not mutations & {"single_point", "multi_point"}, "no mutation shakes leaves", _SHAKING),
            (fixed, "the constants are fixed", ["constant_min", "constant_max", "shake_deviation"]),
            (unweighted, "variables have no weights", ["weight_mean", "weight_deviation"]),
            (fixed and unweighted, "no number is free to change", ["shake_factor_deviation"]),
            (not self.ramped, "initialisation is not ramped", ["min_initial_depth"]),
            (
                not self.ramped and "subtree" not in mutations,
                "there is neither ramped initialisation nor subtree mutation",
                ["max_initial_depth"],
            ),
        ]
        return super().idle_settings() | {name: why for holds, why, names in rules if holds for name in names}

    def effective_settings(self) -> dict[str, Any]:
        effective = super().effective_settings()
        for name in {"max_depth", "min_initial_depth", "max_initial_depth"} & effective.keys():
            effective[name] = min(effective[name], self.max_depth, self.length_limit)
        return effective

    @model_validator(mode="after")
    def _check_breeding(self) -> Self:
        if self.mutants > self.brood_size > 0:
            self.refuse("mutants", f"There is room for at most {self.brood_size} mutants.")
        if self.constant_min > self.constant_max:
            self.refuse("constant_max", "The largest constant is below the smallest.")
        if self.min_initial_depth > self.max_initial_depth:
            self.refuse("max_initial_depth", "The ramp's most levels are below its fewest.")
        if self.constant_iterations and (self.fixed_constants or not self.weighted_variables):
            self.refuse("constant_iterations", "Optimisation needs free constants and weighted variables.")
        return self
