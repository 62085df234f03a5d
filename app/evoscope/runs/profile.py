"""What a run is, without its algorithm's class, which may be a plug-in that is gone or another engine."""

from evoscope.runs.configurations import algorithm_of
from evoscope.storage.models import Configuration
from evoscope_engine.profile import Profile


def profile_of(configuration: Configuration) -> Profile:
    if configuration.profile is None:
        # Release 1.0.0 stored none, and had only built-in algorithms.
        return algorithm_of(configuration).profile(len(configuration.problem["inputs"]))
    return Profile.model_validate(configuration.profile)
