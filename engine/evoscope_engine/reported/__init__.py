"""Populations that another engine reports: its own trees and outputs, measured as ours are."""
