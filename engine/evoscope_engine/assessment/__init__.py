"""How far a model can be trusted. Results are frozen dataclasses of plain numbers; None means undefined."""

from evoscope_engine.assessment.accuracy import error_figures, sampled_predictions
from evoscope_engine.assessment.calibration import with_intervals
from evoscope_engine.assessment.extrapolation import outside_ranges
from evoscope_engine.assessment.influence import effect_curves, importances
from evoscope_engine.assessment.refit import fit_formula
from evoscope_engine.assessment.trust import Trust, trust_in

__all__ = [
    "Trust",
    "effect_curves",
    "error_figures",
    "fit_formula",
    "importances",
    "outside_ranges",
    "sampled_predictions",
    "trust_in",
    "with_intervals",
]
