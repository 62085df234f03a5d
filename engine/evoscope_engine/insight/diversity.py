"""The rule that tells whether a population lost its diversity."""

from typing import NamedTuple

import numpy as np

from evoscope_engine.insight.finding import Finding, beside
from evoscope_engine.insight.period import Circumstances, Period
from evoscope_engine.kernels.compiler import Floats


class Collapse(NamedTuple):
    """The mean similarity at which diversity has collapsed, and that below which it has recovered."""

    level: float
    release: float
    meaning: str


# Healthy standard GP settles at a genotypic 0.35 or so (Winkler et al. 2018); converged offspring selection
# at 0.5. By shape, random trees already have 0.2, and 0.6 lies halfway from there to 1.
COLLAPSE = {
    "genotypic": Collapse(0.5, 0.4, "share half their nodes or more"),
    "shape": Collapse(0.6, 0.5, "share most of their nodes, numbers aside"),
    "phenotypic": Collapse(0.9, 0.7, "give nearly the same outputs"),
}


def judged_by(circumstances: Circumstances) -> tuple[str, ...]:
    """Fitted numbers all differ, so with them trees of one shape have nothing genotypic in common."""
    if circumstances.fits_constants is None:
        return tuple(COLLAPSE)
    return "shape" if circumstances.fits_constants else "genotypic", "phenotypic"


def collapse(period: Period) -> Finding:
    if period.circumstances.archive:
        why = "This search keeps the best tree of each niche, and good trees are bound to be alike."
        return Finding("collapse", "unknown", "Diversity is not judged", why)
    wanted = judged_by(period.circumstances)
    measured = [each for each in wanted if np.isfinite(period.values(f"{each}_similarity")).any()]
    if not measured or len(period) < period.circumstances.window:
        why = period.too_short(period.circumstances.window) if measured else "Similarity was not measured."
        return Finding("collapse", "unknown", "Diversity cannot be judged", why)
    means = {measure: period.ahead(f"{measure}_similarity") for measure in measured}
    last = {measure: float(mean[np.isfinite(mean)][-1]) for measure, mean in means.items()}
    numbers = [f"{name} {beside(mean, _nearest_threshold(name, mean))}" for name, mean in last.items()]
    ending = f"In the last generations measured, similarity averages: {', '.join(numbers)}."
    onsets = {m: onset for m in means if (onset := _onset(period, m, means[m])) is not None}
    if lasting := [measure for measure in onsets if last[measure] >= COLLAPSE[measure].release]:
        measure = min(lasting, key=onsets.__getitem__)
        return _collapsed(period, measure, onsets[measure], means[measure], ending)
    for measure in measured:
        if (start := _high_since(period, measure)) is not None:
            text = (
                f"{measure.capitalize()} similarity has been {COLLAPSE[measure].level} or more since"
                f" generation {start:,}, which is too short a time to judge. {ending}"
            )
            return Finding("collapse", "unknown", "Diversity may be collapsing", text)
    if onsets:
        measure = min(onsets, key=onsets.__getitem__)
        return _collapsed(period, measure, onsets[measure], means[measure], ending)
    for measure in measured:
        if np.nanmax(period.values(f"{measure}_similarity")) >= COLLAPSE[measure].level:
            ending += f" {measure.capitalize()} similarity reached {COLLAPSE[measure].level} only briefly."
    if wanted[0] not in measured:
        why = "With fitted constants structure is judged by shape similarity, which this run did not record."
        why = why if period.circumstances.fits_constants else "Genotypic similarity was not measured."
        return Finding("collapse", "unknown", "Diversity cannot be judged", f"{why} {ending}")
    if wanted[-1] not in measured:
        return Finding("collapse", "absent", "Structural diversity held", f"{ending} Outputs are not known.")
    return Finding("collapse", "absent", "Diversity held", ending)


def _nearest_threshold(measure: str, value: float) -> float:
    return min(COLLAPSE[measure][:2], key=lambda threshold: abs(threshold - value))


def _onset(period: Period, measure: str, mean: Floats) -> int | None:
    """Return the first window of the last spell of high similarity. Two low windows separate spells."""
    level, release, _ = COLLAPSE[measure]
    high = np.flatnonzero(mean >= level)
    if not high.size:
        return None
    breaks = np.flatnonzero(np.diff(np.cumsum(mean < release)[high]) >= 2 * period.circumstances.window)
    return int(high[breaks[-1] + 1 if breaks.size else 0])


def _high_since(period: Period, measure: str) -> int | None:
    """Return the generation since which every measurement was high. Within a cycle, that is only a phase."""
    values = period.values(f"{measure}_similarity")
    known = np.flatnonzero(np.isfinite(values))
    if period.circumstances.cycle or values[known[-1]] < COLLAPSE[measure].level:
        return None
    low = np.flatnonzero(values[known] < COLLAPSE[measure].level)
    return period.generation(int(known[low[-1] + 1 if low.size else 0]))


def _collapsed(period: Period, measure: str, onset: int, mean: Floats, ending: str) -> Finding:
    level, release, meaning = COLLAPSE[measure]
    series, window = f"{measure}_similarity", period.circumstances.window
    values, last = period.values(series), float(mean[np.isfinite(mean)][-1])
    # It is dated where the curve is on the line, and from there on if a whole window still bears it out.
    sure = np.flatnonzero((mean[onset:] >= level) & (values[onset : mean.size] >= level))
    if sure.size and sure[0] < window:
        onset += int(sure[0])
    crossing = onset + int((values[onset : onset + window] >= level).argmax())
    start, until = period.generation(crossing), period.generation(-1)
    text = (
        f"Two trees picked at random came to {meaning}: {measure} similarity averaged {mean[onset]:.2f} over"
        f" generations {period.generation(onset):,} to {period.generation(onset + window - 1):,}. {ending}"
    )
    evidence = {"threshold": level, "at_onset": float(mean[onset]), "at_end": last}
    title = f"Diversity collapsed at generation {start:,}"
    if last < release:
        until = max(start, period.generation(int(np.flatnonzero(mean >= release)[-1]) + 1))
        title += f", and had recovered by {until:,}"
        return Finding("collapse", "passed", title, text, start, until, series, evidence)
    if last < level:
        text += f" A recovery would take {measure} similarity below {release}."
    if period.number and crossing < window and values[0] >= release:
        start = period.generation(0)
        title = f"Diversity was already low when the target changed at generation {start:,}"
    return Finding("collapse", "found", title, text, start, until, series, evidence)
