"""A study's results in a few lines, for the terminal."""

from evoscope.storage.models import Json


def summary_lines(results: Json) -> list[str]:
    if results["study"] == "similarity":
        lines = [f"{each['number']}. {each['verdict']:<14} {each['finding']}" for each in results["findings"]]
    else:
        cells, stable = results["agreement"]["verdicts"], results["stability"]["verdicts"]
        lines = [f"{cells['agree']} of {cells['cells']} cells agree with the paper."]
        if len(results["repeats"]) > 1:
            lines.append(f"{stable['stable']} of {stable['cells']} are the same in all repeats.")
    return [*lines, *results["notes"]]
