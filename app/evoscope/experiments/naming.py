"""Naming things that would share a name by what really tells them apart."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from evoscope.experiments.spec import problem_settings
from evoscope.experiments.variants import MAX_NAMED_SETTINGS, distinct, setting_phrases


def told_apart(names: Sequence[str], facts: Sequence[Mapping[str, Any]]) -> list[str]:
    """Add to each name that occurs more than once the facts in which its bearers differ."""
    bearers = defaultdict(list)
    for place, name in enumerate(names):
        bearers[name].append(place)
    named = list(names)
    for name, places in bearers.items():
        keys = dict.fromkeys(key for place in places for key in facts[place])
        # A fact that only some have, such as a tournament's size, follows from another that differs.
        differing = [k for k in keys if len({repr(facts[p][k]) for p in places if k in facts[p]}) > 1]
        # The first few, and then only those that tell some more of them apart.
        shown = differing[:MAX_NAMED_SETTINGS]
        for key in differing[MAX_NAMED_SETTINGS:]:
            before, after = (
                len({repr([facts[place].get(each) for each in chosen]) for place in places})
                for chosen in (shown, [*shown, key])
            )
            shown += [key] * (after > before)
        for place in places:
            own = {key: facts[place][key] for key in shown if key in facts[place]}
            named[place] = ", ".join([name, *setting_phrases(own)])
    return named


def problem_names(descriptions: Sequence[dict[str, Any]]) -> list[str]:
    """A distinct name for each of these stored problems."""
    names = [
        f"{each['target']} in {each['name']}" if "dataset" in each else each["name"] for each in descriptions
    ]
    return distinct(told_apart(names, [_problem_facts(each) for each in descriptions]))


def _problem_facts(description: dict[str, Any]) -> dict[str, Any]:
    facts = problem_settings(description)
    if "seed" in facts:
        facts["data_seed"] = facts.pop("seed")
    for name, (low, high) in facts.pop("ranges", {}).items():
        facts[f"{name} from"] = f"{low:g} to {high:g}"
    schedule = facts.pop("schedule", [])
    facts["target_changes_at"] = [step["generation"] for step in schedule] or None
    if schedule:
        facts["to"] = [step.get("formula") or step.get("column") for step in schedule]
        facts["response"] = [step["response"] for step in schedule]
        facts["share"] = [step.get("share") for step in schedule]
    return facts | {
        "inputs": description["inputs"],
        "rows": description["train_rows"],
        "rows_for": "each seed" if description.get("resplit") else "all seeds",
    }
