"""How a tracked run describes itself to pages, comparisons and methods text."""

from evoscope.client.reports import Opening
from evoscope_engine.profile import Limits, Profile, SeriesTitle, SettingInEffect

KIND = "tracked"


def tracked_profile(opening: Opening) -> Profile:
    order = (
        f"Children of {', '.join(sorted(set(opening.commutative)))} match in any order"
        if opening.commutative
        else ("No function was taken to commute")
    )
    return Profile(
        kind=KIND,
        title=opening.name,
        summary="Another engine, which reported its populations.",
        method=f"{opening.name} ran outside Evoscope, and its trees were compared as reported. {order}.",
        limits=Limits(generations=opening.generations),
        resumable=False,
        evaluations_comparable=not opening.fits_constants,
        fits_constants=opening.fits_constants,
        settings=[
            SettingInEffect(name=name, title=name, group="Reported", value=value, default=None, own=True)
            for name, value in opening.settings.items()
        ],
    )


def with_fitness(profile: Profile, maximise: bool) -> Profile:
    better = "higher is better" if maximise else "lower is better"
    titles = {
        f"{which}_fitness": SeriesTitle(
            title=f"{which.capitalize()} fitness ({better})",
            description=f"The population's {which} on the engine's own measure, where it is defined.",
        )
        for which in ("best", "mean")
    }
    return profile.model_copy(update={"measures": profile.measures | titles})
