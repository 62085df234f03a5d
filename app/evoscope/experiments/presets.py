"""Starting points for the launch form. The first is the home page's example."""

from typing import Any

from pydantic import BaseModel


class Preset(BaseModel):
    name: str
    title: str
    description: str
    spec: dict[str, Any]


TODAYS_ALGORITHMS: list[dict[str, Any]] = [
    {"kind": "sgp", "label": "Standard GP"},
    {"kind": "osgp"},
    {"kind": "alps"},
    {"kind": "sgp", "label": "ε-lexicase", "selector": "lexicase"},
    {"kind": "sgp", "label": "Down-sampled ε-lexicase", "selector": {"name": "lexicase", "sample": 0.1}},
    {"kind": "nsga2", "label": "NSGA-II on length"},
    {"kind": "nsga2", "label": "NSGA-II on similarity", "second_objective": "genotypic_similarity"},
    {"kind": "afpo"},
    {"kind": "islands"},
    {"kind": "map_elites"},
]

PRESETS = [
    Preset(
        name="example",
        title="First look",
        description="One run of standard GP on Poly-10: 500 trees for 1,000 generations.",
        spec={"problems": [{"builtin": "poly10"}], "algorithms": [{"kind": "sgp"}], "seeds": [1]},
    ),
    Preset(
        name="tower",
        title="Real data",
        description="Standard GP on measurements of a distillation tower, downloaded on first use.",
        spec={"problems": [{"builtin": "tower"}], "algorithms": [{"kind": "sgp"}], "seeds": [1]},
    ),
    Preset(
        name="algorithms",
        title="Three algorithms",
        description="Standard GP, offspring selection and ALPS with equal evaluations, 20 seeds each.",
        spec={
            "name": "Three algorithms on Poly-10",
            "problems": [{"builtin": "poly10"}],
            "algorithms": [{"kind": kind, "max_evaluations": 200_000} for kind in ("sgp", "osgp", "alps")],
            "seeds": list(range(1, 21)),
        },
    ),
    Preset(
        name="today",
        title="Today's algorithms",
        description="Lexicase, NSGA-II, age-fitness Pareto, islands and MAP-Elites beside the first three.",
        spec={
            "name": "Today's algorithms on Poly-10",
            "problems": [{"builtin": "poly10"}],
            "algorithms": [algorithm | {"max_evaluations": 200_000} for algorithm in TODAYS_ALGORITHMS],
            "seeds": list(range(1, 11)),
        },
    ),
    Preset(
        name="sweep",
        title="Selection pressure",
        description="A sweep of the tournament size, to see how pressure costs diversity.",
        spec={
            "name": "Tournament size on Poly-10",
            "problems": [{"builtin": "poly10"}],
            "algorithms": [{"kind": "sgp", "generations": 200}],
            "sweep": {"tournament_size": [2, 5, 25]},
            "seeds": list(range(1, 11)),
        },
    ),
    Preset(
        name="moving",
        title="A moving target",
        description="The target changes twice; the run first carries on, then reseeds half of its trees.",
        spec={
            "name": "A moving target",
            "problems": [
                {
                    "builtin": "poly10",
                    "schedule": [
                        {"generation": 150, "formula": "x1*x2 + x3*x4 + x7*x8", "response": "continue"},
                        {"generation": 300, "formula": "x1*x2 + x5*x9 - x6*x10", "response": "reseed"},
                    ],
                }
            ],
            "algorithms": [{"kind": "sgp", "generations": 450}],
            "seeds": [1],
        },
    ),
]
