"""An experiment on several problems whose series are given."""

from evoscope.runs.profile import profile_of
from evoscope.storage.models import Experiment
from tests.support.synthetic import store


def store_suite(evoscope, runs, described=None):
    """`runs[problem][algorithm]` are made-up runs. Return the experiment's id."""
    flat = {f"{problem}|{name}": own for problem, by_name in runs.items() for name, own in by_name.items()}
    experiment, _ = store(evoscope, flat)
    with evoscope.database.begin() as session:
        for each in session.get_one(Experiment, experiment).configurations:
            problem, each.algorithm_label = each.label.split("|")
            each.problem_label, each.profile = problem, profile_of(each).model_dump(mode="json")
            each.problem = (
                each.problem | {"name": problem, "data_hash": problem} | (described or {}).get(problem, {})
            )
    return experiment
