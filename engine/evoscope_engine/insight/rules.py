"""The rules that read one period of a run. Each says what it found, or why it found nothing."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from evoscope_engine.insight.period import MIN_GAIN, Period
from evoscope_engine.insight.subtrees import SubtreeHistory
from evoscope_engine.kernels.compiler import Floats

Kind = Literal["collapse", "stall", "solved", "takeover", "bloat", "overfitting"]
Status = Literal["found", "passed", "absent", "unknown"]

# The mean similarity at which diversity has collapsed, and that below which it has recovered. Healthy
# standard GP settles at a genotypic 0.35 or so (Winkler et al. 2018); converged offspring selection at 0.5.
COLLAPSE = {"genotypic": (0.5, 0.4), "phenotypic": (0.9, 0.7)}
BLOAT_FACTOR, BLOAT_NODES = 1.25, 5
TEST_DROP, SMALL_TEST_DROP = 0.05, 0.01


@dataclass(frozen=True)
class Finding:
    """`passed`: it happened, but did not last. The evidence is `series` from `generation` to `until`."""

    kind: Kind
    status: Status
    title: str
    text: str
    generation: int | None = None
    until: int | None = None
    series: str | None = None
    evidence: dict[str, float] = field(default_factory=dict)
    formula: str | None = None


def _onset(period: Period, measure: str, mean: Floats) -> int | None:
    """Return where the last spell of high similarity began. A recovery of two windows separates spells."""
    level, release = COLLAPSE[measure]
    high = np.flatnonzero((mean >= level) & (period.values(f"{measure}_similarity")[: mean.size] >= level))
    if not high.size:
        return None
    # Each stretch between two high places that was low for long enough ends a spell.
    low = np.cumsum(mean < release)[high]
    breaks = np.flatnonzero(np.diff(low) >= 2 * period.circumstances.window)
    return int(high[breaks[-1] + 1 if breaks.size else 0])


def collapse(period: Period) -> Finding:
    if period.circumstances.archive:
        why = "This search keeps the best tree of each length, and good trees are bound to be alike."
        return Finding("collapse", "unknown", "Diversity is not judged", why)
    means = {measure: period.ahead(f"{measure}_similarity") for measure in COLLAPSE}
    known = np.flatnonzero(np.isfinite(means["genotypic"]))
    if not known.size:
        measured = np.isfinite(period.values("genotypic_similarity")).any()
        why = (
            f"It takes {period.circumstances.window} generations."
            if measured
            else "Similarity was not measured."
        )
        return Finding("collapse", "unknown", "Diversity cannot be judged", why)
    last = {measure: float(mean[known[-1]]) for measure, mean in means.items()}
    ending = f"genotypic similarity is {last['genotypic']:.2f} and phenotypic {last['phenotypic']:.2f}"
    onsets = {m: onset for m in means if (onset := _onset(period, m, means[m])) is not None}
    if not onsets:
        return Finding("collapse", "absent", "Diversity held", f"In the last generations, {ending}.")
    lasting = [measure for measure in onsets if last[measure] >= COLLAPSE[measure][1]]
    measure = min(lasting or onsets, key=onsets.__getitem__)
    onset, mean = onsets[measure], means[measure]
    start, series, release = period.generation(onset), f"{measure}_similarity", COLLAPSE[measure][1]
    meaning = "share half their nodes or more" if measure == "genotypic" else "give nearly the same outputs"
    text = (
        f"Two trees picked at random came to {meaning}: {measure} similarity averaged {mean[onset]:.2f}"
        f" over the next {period.circumstances.window} generations."
    )
    evidence = {"threshold": COLLAPSE[measure][0], "at_onset": float(mean[onset]), "at_end": last[measure]}
    status: Status = "found" if lasting else "passed"
    title = f"Diversity collapsed at generation {start:,}"
    until = period.generation(-1)
    if not lasting:
        until = period.generation(int(np.flatnonzero(mean >= release)[-1]) + 1)
        title += f", and had recovered by {until:,}"
    elif period.number and onset < period.circumstances.window and period.values(series)[0] >= release:
        start = period.generation(0)
        title = f"Diversity was already low when the target changed at generation {start:,}"
    text += f" In the last generations, {ending}."
    return Finding("collapse", status, title, text, start, until, series, evidence)


def progress(period: Period) -> Finding:
    end, last = period.generation(-1), period.quality_text(-1)
    if (place := period.solved_at) is not None:
        start = period.generation(place)
        text = (
            f"The best tree reached {period.quality_text(place)} on the training rows, and stands at {last}."
        )
        return Finding(
            "solved", "found", f"Solved at generation {start:,}", text, start, start, "best_quality"
        )
    place = period.level_from
    start = period.generation(place)
    if not np.isfinite(period.best[-1]):
        return Finding("stall", "unknown", "Progress cannot be judged", "No tree has been valid.")
    if period.is_level:
        text = (
            f"The best tree had {period.quality_text(place)} then, and {last} at generation {end:,}: those"
            f" {end - start:,} generations removed less than {MIN_GAIN:.0%} of its error."
        )
        evidence = {"at_onset": float(period.best[place]), "at_end": float(period.best[-1])}
        title = f"Quality stalled at generation {start:,}"
        return Finding("stall", "found", title, text, start, end, "best_quality", evidence)
    if len(period) <= period.patience:
        return Finding(
            "stall", "unknown", "Progress cannot be judged", f"It takes {period.patience} generations."
        )
    text = f"The best tree stands at {last}, and its last real gain came at generation {start:,}."
    return Finding("stall", "absent", "Quality did not stall", text)


def bloat(period: Period) -> Finding:
    if not period.is_level:
        return Finding("bloat", "absent", "No bloat", "Quality has not been level for long.")
    # The mean moves with every layer that opens and every length that an archive fills, without any growth.
    mixed = period.circumstances.cycle or period.circumstances.archive
    name, subject = ("best_length", "The best tree") if mixed else ("mean_length", "The mean tree")
    lengths, start = period.ahead(name), period.generation(period.level_from)
    before, after = float(lengths[period.level_from]), float(lengths[-1])
    text = f"{subject} went from {before:.0f} to {after:.0f} nodes while quality stayed level."
    if not after >= max(BLOAT_FACTOR * before, before + BLOAT_NODES):
        return Finding("bloat", "absent", "No bloat", text)
    title = f"Trees grew without gain from generation {start:,}"
    evidence = {"at_onset": before, "at_end": after}
    return Finding("bloat", "found", title, text, start, period.generation(-1), name, evidence)


def overfitting(period: Period) -> Finding:
    test = period.values("test_r2")
    if not np.isfinite(test).any():
        why = "There are no test rows, or no best model has been defined on all of them."
        return Finding("overfitting", "unknown", "Test quality cannot be judged", why)
    # The last generation of the peak: the fall starts there.
    place = test.size - 1 - int(np.nanargmax(test[::-1]))
    peak, last, start = float(test[place]), float(test[-1]), period.generation(place)
    drop = peak - last
    if drop < SMALL_TEST_DROP or drop < min(TEST_DROP, 1 - peak):
        text = f"Test R² is {last:.3g}; its highest was {peak:.3g}."
        return Finding("overfitting", "absent", "Test quality held", text)
    fall = f"to {last:.3g}" if np.isfinite(last) else "to undefined on a test row"
    gained = period.error[-1] < period.error[place] * (1 - MIN_GAIN)
    training = (
        f"while training improved from {period.quality_text(place)} to {period.quality_text(-1)}: overfitting"
        if gained
        else f"with no real gain in training, which stands at {period.quality_text(-1)}"
    )
    text = f"The best model's test R² went from {peak:.3g} {fall}, {training}."
    title = f"Test quality fell after generation {start:,}"
    evidence = {"at_onset": peak} | ({"at_end": last} if np.isfinite(last) else {})
    return Finding("overfitting", "found", title, text, start, period.generation(-1), "test_r2", evidence)


def takeover(period: Period, history: SubtreeHistory) -> Finding:
    first, end = period.generation(0), period.generation(-1)
    seen = [generation for generation in history.generations if first < generation <= end]
    if not seen:
        return Finding(
            "takeover", "unknown", "Takeover cannot be judged", "No snapshot shows an evolved population."
        )
    found = next((each for each in history.takeovers if each.until == seen[-1]), None)
    if found is None:
        text = f"At generation {seen[-1]:,}, no new subtree of three or more nodes is in most trees."
        return Finding("takeover", "absent", "No subtree took over", text)
    subtree = found.subtree
    share = subtree.shares[history.generations.index(found.until)]
    text = (
        f"This subtree of {subtree.size} nodes is in {share:.0%} of the trees at generation {found.until:,}."
    )
    if found.after is not None:
        earlier = subtree.shares[history.generations.index(found.after)]
        text += f" At generation {found.after:,} it was in {earlier:.0%}."
    title = f"A subtree had taken over by generation {found.generation:,}"
    evidence = {"size": subtree.size, "at_end": share}
    return Finding(
        "takeover", "found", title, text, found.generation, found.until, None, evidence, subtree.formula
    )
