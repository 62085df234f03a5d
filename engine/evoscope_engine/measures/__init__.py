"""The series that a run records."""

from typing import NamedTuple


class Measure(NamedTuple):
    title: str
    description: str


MEASURES: dict[str, Measure] = {
    "generation": Measure("Generation", "Generation 0 is the initial population."),
    "evaluations": Measure("Evaluations", "Trees scored so far. Elites count only once."),
    "cpu_seconds": Measure("CPU time (s)", "Time spent searching, without compiling and measuring."),
    "best_quality": Measure(
        "Best quality",
        "The highest quality in the population: the squared correlation with the target on the training "
        "rows, or minus the mean squared error in a run on that objective.",
    ),
    "mean_quality": Measure(
        "Mean quality",
        "The population's mean. Invalid trees count as 0, or are left out of a mean of errors.",
    ),
    "best_error": Measure("Best error", "The lowest mean squared error in the population, unscaled."),
    "validation_r2": Measure("Validation R²", "R² of the chosen model on the rows kept back to choose it."),
    "test_r2": Measure(
        "Test R²", "R² of the best model so far on the test rows, which the search never sees."
    ),
    "mean_length": Measure("Mean length", "Nodes per tree."),
    "best_length": Measure("Best tree's length", "Nodes in the best tree so far, without scale and offset."),
    "invalid_share": Measure(
        "Invalid share", "The share of trees that are undefined, or beyond 1e150, on some training row."
    ),
    "genotypic_similarity": Measure(
        "Genotypic similarity",
        "The structure that two trees share, averaged over all pairs: 0 for none, 1 for equal trees.",
    ),
    "phenotypic_similarity": Measure(
        "Phenotypic similarity", "The squared correlation of two trees' outputs, averaged over all pairs."
    ),
    "shape_similarity": Measure(
        "Shape similarity", "Genotypic similarity when the values of constants and weights do not count."
    ),
    "distinct_share": Measure("Distinct share", "The number of different trees, over the number of trees."),
    "founders": Measure(
        "Founders", "The random trees from which the population still descends, along first parents."
    ),
    "common_ancestor": Measure(
        "Last common ancestor",
        "The generation in which the latest tree was born that everyone descends from, along first parents.",
    ),
    "distinct_parents": Measure("Distinct parents", "The individuals that had a child in this generation."),
    "top_parent_share": Measure(
        "Top parent's share", "The largest share of a generation's children that one parent had."
    ),
    "selection_pressure": Measure(
        "Selection pressure", "Children examined to fill the generation, divided by the population size."
    ),
    "size": Measure("Size", "Individuals in the layer or island, or in all of them."),
    "mean_age": Measure(
        "Mean age", "Generations since the individuals' genetic material was drawn at random."
    ),
    "reseeded": Measure("Reseeded", "1 where the lowest layer was replaced with random trees."),
    "target_changed": Measure("Target changed", "1 in the first generation that is scored on a new target."),
}

_OUTCOMES = {
    "better": "beat their better parent",
    "equal": "equal their better parent",
    "worse": "fall below their better parent",
    "invalid": "are undefined on some training row",
}


def describe(name: str) -> Measure:
    """Describe any series: a built-in one, an operator's success, or else by its name alone."""
    if name in MEASURES:
        return MEASURES[name]
    operator, _, outcome = name.replace("_", " ").rpartition(" ")
    if operator and outcome in _OUTCOMES:
        return Measure(
            f"{operator.capitalize()}: {outcome}",
            f"Of the children whose last operator was {operator}, the share that {_OUTCOMES[outcome]}.",
        )
    return Measure(name.replace("_", " ").capitalize(), "")
