"""The settings that all algorithms share, each declared once. Defaults are those of Winkler et al. (2018)."""

from typing import Annotated, Any, Literal, NoReturn, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import InitErrorDetails, PydanticCustomError

# Holds where no length limit is set, so that memory has a bound.
LENGTH_CEILING = 5_000
# The time to fit a tree's numbers grows with the cube of its length.
FITTED_LENGTH_CEILING = 500

FunctionName: TypeAlias = Literal[
    "add", "sub", "mul", "div", "exp", "log", "sin", "cos", "tanh", "sqrt", "square", "abs",
    "protected_div", "protected_log",
]  # fmt: skip
MutationName: TypeAlias = Literal["single_point", "multi_point", "remove_branch", "replace_branch", "subtree"]
Selector: TypeAlias = Literal["tournament", "proportional", "random", "gender_specific", "rank"]


def setting(group: str, default: Any, title: str, description: str, **bounds: Any) -> Any:
    return Field(default, title=title, description=description, json_schema_extra={"group": group}, **bounds)


def inherited(name: str, default: Any, **wording: str) -> Any:
    """Declare a shared setting again in a subclass, with another default and perhaps title or description."""
    field = Settings.model_fields[name]
    words = {"title": field.title or "", "description": field.description or ""} | wording
    bounds = {key: getattr(bound, key) for bound in field.metadata for key in bound.__slots__}
    group = field.json_schema_extra["group"]  # type: ignore[index]
    return setting(str(group), default, words["title"], words["description"], **bounds)


def _chance(group: str, default: float, title: str, description: str) -> Any:
    return setting(group, default, title, description, ge=0, le=1)


def _number(group: str, default: float, title: str, description: str, lowest: float = -1e100) -> Any:
    return setting(group, default, title, description, ge=lowest, le=1e100)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    kind: str

    population_size: int = setting(
        "Population", 500, "Population size", "Individuals in each generation.", ge=2, le=1_000_000
    )
    elites: int = setting(
        "Population", 1, "Elites", "The best individuals, which pass to the next generation unchanged.", ge=0
    )
    objective: Literal["r2", "mse"] = setting(
        "Population",
        "r2",
        "Objective",
        "r2: the squared correlation with the target, so scale and offset come for free. "
        "mse: minus the mean squared error of the unscaled output.",
    )

    generations: int = setting(
        "Stopping", 1000, "Generations", "Stop after this many generations.", ge=0, le=1_000_000_000
    )
    max_evaluations: int | None = setting(
        "Stopping",
        None,
        "Evaluation limit",
        "Stop after the generation that reaches this count.",
        ge=1,
        le=10**15,
    )
    max_seconds: float | None = setting(
        "Stopping",
        None,
        "Time limit (s)",
        "Stop once the search has used this much CPU time. Such a run is not exactly repeatable.",
        gt=0,
    )
    target_quality: float | None = setting(
        "Stopping", None, "Target quality", "Stop once the best quality reaches this, on the last target."
    )

    selector: Selector = setting(
        "Selection",
        "tournament",
        "Selector",
        "tournament: the best of a few. proportional: by lead over the worst. random: anyone. "
        "gender_specific: one parent proportional, one random. rank: by place in the ranking.",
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
    mutations: tuple[MutationName, ...] = setting(
        "Variation",
        ("single_point", "multi_point", "remove_branch", "replace_branch"),
        "Mutations",
        "Equally likely. single_point shakes one leaf and multi_point all. A random subtree gives way to "
        "a leaf (remove_branch), a PTC2 tree (replace_branch) or a tree made by the grow method (subtree).",
        min_length=1,
    )
    mutants: int = setting(
        "Variation",
        0,
        "Mutants",
        "Children per generation that are made by mutation alone, from one parent.",
        ge=0,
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
    constant_iterations: int = setting(
        "Variation",
        0,
        "Constant optimisation",
        "The most Levenberg-Marquardt steps that fit each new tree's constants and weights; 0: none.",
        ge=0,
        le=100,
    )

    functions: tuple[FunctionName, ...] = setting(
        "Trees",
        ("add", "sub", "mul", "div", "exp", "log"),
        "Functions",
        "What formulas are built from. Near zero, protected_div gives 1 and protected_log gives 0.",
        min_length=1,
    )
    max_length: int = setting(
        "Trees",
        50,
        "Length limit",
        f"The most nodes in a tree. 0 leaves only the depth limit, and a ceiling of {LENGTH_CEILING:,}.",
        ge=0,
        le=LENGTH_CEILING,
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

    similarity_every: int = setting(
        "Measuring",
        1,
        "Similarity interval",
        "Measure both similarities every so many generations; 0: never.",
        ge=0,
    )
    snapshot_every: int = setting(
        "Measuring",
        100,
        "Snapshot interval",
        "Keep the population every so many generations; 0: only the last.",
        ge=0,
    )

    @property
    def length_limit(self) -> int:
        """The most nodes that both limits allow."""
        return min(self.max_length or LENGTH_CEILING, (1 << self.max_depth) - 1)

    def changed(self, **settings: Any) -> Self:
        """Return a validated copy with other settings."""
        return self.model_validate(self.model_dump() | settings)

    def refuse(self, name: str, message: str) -> NoReturn:
        """Raise, from a validator, an error that belongs to one setting."""
        kind = PydanticCustomError("value_error", "{message}", {"message": message})
        error = InitErrorDetails(type=kind, loc=(name,), input=getattr(self, name))
        raise ValidationError.from_exception_data(type(self).__name__, [error])

    @model_validator(mode="after")
    def _check_shared_settings(self) -> Self:
        if self.elites >= self.population_size:
            self.refuse("elites", f"There must be fewer elites than the population's {self.population_size}.")
        if self.mutants > (children := self.population_size - self.elites):
            self.refuse("mutants", f"The elites leave room for at most {children} mutants.")
        if self.constant_min > self.constant_max:
            self.refuse("constant_max", "The largest constant is below the smallest.")
        if self.min_initial_depth > self.max_initial_depth:
            self.refuse("max_initial_depth", "The ramp's most levels are below its fewest.")
        if self.target_quality is not None and self.target_quality > (top := int(self.objective == "r2")):
            self.refuse("target_quality", f"With the objective {self.objective}, quality is at most {top}.")
        if self.constant_iterations and (self.fixed_constants or not self.weighted_variables):
            self.refuse("constant_iterations", "Optimisation needs free constants and weighted variables.")
        if self.constant_iterations and self.length_limit > FITTED_LENGTH_CEILING:
            self.refuse("max_length", f"Constants are optimised in at most {FITTED_LENGTH_CEILING} nodes.")
        for name in ("functions", "mutations"):
            if len(set(chosen := getattr(self, name))) < len(chosen):
                self.refuse(name, f"Name each of the {name} only once.")
        return self
