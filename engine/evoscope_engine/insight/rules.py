"""The rules that read one period of a run. Each says what it found, or why it found nothing."""

import numpy as np

from evoscope_engine.insight.finding import Finding
from evoscope_engine.insight.period import MIN_GAIN, Period
from evoscope_engine.insight.subtrees import SubtreeHistory

BLOAT_FACTOR, BLOAT_NODES = 1.25, 5
TEST_DROP, SMALL_TEST_DROP = 0.05, 0.01


def progress(period: Period) -> Finding:
    if not np.isfinite(period.best[-1]):
        known = "best_quality" in period.series
        why = "No tree has been valid." if known else "Quality is not known without the trees' outputs."
        return Finding("stall", "unknown", "Progress cannot be judged", why)
    end, last = period.generation(-1), period.quality_text(-1)
    lost = (
        " The population has lost that tree." if period.values("best_quality")[-1] < period.best[-1] else ""
    )
    if (place := period.solved_at) is not None:
        start = period.generation(place)
        text = f"The best tree had {period.quality_text(place)} then, and {last} by generation {end:,}.{lost}"
        title = f"Solved at generation {start:,}"
        return Finding("solved", "found", title, text, start, start, "best_quality")
    place = period.level_from
    start = period.generation(place)
    if period.is_level or period.exhausted:
        text = f"The best tree had {period.quality_text(place)} then"
        if end > start:
            text += f", and {last} by generation {end:,}, with under {MIN_GAIN:.0%} less error"
        if period.exhausted:
            text += f". After generation {end:,}, too few children could beat their parents to go on"
        evidence = {"at_onset": float(period.best[place]), "at_end": float(period.best[-1])}
        title = f"Quality stalled at generation {start:,}"
        return Finding("stall", "found", title, f"{text}.{lost}", start, end, "best_quality", evidence)
    if len(period) <= period.patience:
        return Finding("stall", "unknown", "Progress cannot be judged", period.too_short(period.patience + 1))
    text = f"The best tree has {last} by generation {end:,}. Its last real gain came at generation {start:,}"
    if 2 * period.level_for > period.patience:
        text += f", and a stall takes {period.patience:,} generations without one.{lost}"
        return Finding("stall", "unknown", "Quality may be stalling", text)
    return Finding("stall", "absent", "Quality did not stall", f"{text}.{lost}")


def bloat(period: Period) -> Finding:
    # The mean moves with every layer that opens and every niche that fills, without any growth.
    mixed = period.circumstances.cycle or period.circumstances.archive or period.circumstances.front
    name, subject = ("best_length", "The best tree") if mixed else ("mean_length", "The mean tree")
    if not np.isfinite(period.best[-1]):
        return Finding("bloat", "unknown", "Bloat cannot be judged", "Growth counts only against quality.")
    if not period.is_level:
        why = f"Growth counts only once quality has been level for {period.patience:,} generations."
        return Finding("bloat", "absent", "No bloat", why)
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
        text = f"Test R² is {last:.3g}, and its highest was {peak:.3g}."
        if last <= 0:
            return Finding("overfitting", "absent", "Test quality is no better than the mean's", text)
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


def ancestor(period: Period, diverse: bool) -> Finding | None:
    """Of a run that recorded its ancestry, say since when everyone descends from one tree."""
    born, founders = period.values("common_ancestor"), period.values("founders")
    if not np.isfinite(founders[-1]):
        return None
    if not np.isfinite(born[-1]):
        text = f"The population descends from {founders[-1]:,.0f} random trees, along first parents."
        return Finding("ancestor", "absent", "No single ancestor", text)
    place = int(np.flatnonzero(np.append(True, np.isnan(born)))[-1])
    start, end = period.generation(place), period.generation(-1)
    text = f"Along first parents, they all descend from one tree born in generation {born[place]:,.0f}."
    if born[-1] > born[place]:
        text += f" By generation {end:,}, their last common ancestor is of generation {born[-1]:,.0f}."
    if diverse:
        text += " Crossover and mutation have kept them varied all the same."
    title = f"From generation {start:,}, everyone has one ancestor"
    evidence = {"at_onset": float(born[place]), "at_end": float(born[-1])}
    return Finding("ancestor", "found", title, text, start, end, "common_ancestor", evidence)


def takeover(history: SubtreeHistory, first: int, end: float) -> Finding:
    """Judge by the snapshots after generation `first`, up to `end`."""
    seen = [generation for generation in history.generations if first < generation <= end]
    if not seen:
        return Finding(
            "takeover", "unknown", "Takeover cannot be judged", "No snapshot shows an evolved population."
        )
    found = next((each for each in history.takeovers if each.until == seen[-1]), None)
    if found is None:
        text = (
            f"At generation {seen[-1]:,}, no subtree of three or more nodes has spread to most trees"
            f" since generation {first:,}."
        )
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
