"""Learning rules and a router from traffic."""

from .examples import Example, examples_of, infer_tools, read_runs
from .learner import learn
from .output import promote, to_yaml, write_rules
from .report import Point, Report
from .shadows import Agreement, agreement_in, shadow_agreement
from .traffic import read_traffic

__all__ = [
    "Agreement",
    "Example",
    "Point",
    "Report",
    "agreement_in",
    "examples_of",
    "infer_tools",
    "learn",
    "promote",
    "read_runs",
    "read_traffic",
    "shadow_agreement",
    "to_yaml",
    "write_rules",
]
