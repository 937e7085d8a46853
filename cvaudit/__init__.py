"""Find out whether a model's validation score can be trusted."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cvaudit.auditor import audit as audit
    from cvaudit.bounds import hoeffding_tail as hoeffding_tail
    from cvaudit.bounds import interval as interval
    from cvaudit.bounds import rows_needed as rows_needed
    from cvaudit.bounds import union_bound as union_bound
    from cvaudit.bounds import vc_bound as vc_bound
    from cvaudit.diagnostics import bias_variance as bias_variance
    from cvaudit.diagnostics import complexity_curve as complexity_curve
    from cvaudit.diagnostics import cross_check as cross_check
    from cvaudit.diagnostics import holdout_spread as holdout_spread
    from cvaudit.diagnostics import learning_curve as learning_curve
    from cvaudit.diagnostics import permutation_test as permutation_test
    from cvaudit.engine.nested import nested_cv as nested_cv
    from cvaudit.engine.result import NestedResult as NestedResult
    from cvaudit.engine.search import SearchCV as SearchCV
    from cvaudit.errors import CvauditError as CvauditError
    from cvaudit.errors import CvauditWarning as CvauditWarning
    from cvaudit.errors import FitError as FitError
    from cvaudit.errors import InputError as InputError
    from cvaudit.errors import LedgerError as LedgerError
    from cvaudit.errors import NotApplicable as NotApplicable
    from cvaudit.errors import PluginError as PluginError
    from cvaudit.errors import ReuseError as ReuseError
    from cvaudit.errors import ReuseWarning as ReuseWarning
    from cvaudit.errors import SplitError as SplitError
    from cvaudit.holdout import Holdout as Holdout
    from cvaudit.hookspecs import hookimpl as hookimpl
    from cvaudit.methods.bootstrap import bootstrap as bootstrap
    from cvaudit.methods.compare import compare_models as compare_models
    from cvaudit.methods.comparison import Comparison as Comparison
    from cvaudit.methods.leave_one_out import leave_one_out as leave_one_out
    from cvaudit.methods.out_of_bag import BootstrapResult as BootstrapResult
    from cvaudit.methods.out_of_bag import bootstrap_error as bootstrap_error
    from cvaudit.records import Batch as Batch
    from cvaudit.records import Effect as Effect
    from cvaudit.records import Estimate as Estimate
    from cvaudit.records import Evidence as Evidence
    from cvaudit.records import Finding as Finding
    from cvaudit.records import Fitted as Fitted
    from cvaudit.records import HiddenSplit as HiddenSplit
    from cvaudit.records import Location as Location
    from cvaudit.records import Severity as Severity
    from cvaudit.records import Split as Split
    from cvaudit.records import Sweep as Sweep
    from cvaudit.records.finding import Stop as Stop
    from cvaudit.records.flow import Feature as Feature
    from cvaudit.records.flow import Flow as Flow
    from cvaudit.records.flow import Lesson as Lesson
    from cvaudit.records.flow import RowChange as RowChange
    from cvaudit.records.flow import Selection as Selection
    from cvaudit.records.measurement import Claim as Claim
    from cvaudit.records.measurement import ColumnQuestion as ColumnQuestion
    from cvaudit.records.measurement import Measurement as Measurement
    from cvaudit.records.measurement import Mistake as Mistake
    from cvaudit.records.measurement import Repaired as Repaired
    from cvaudit.records.measurement import StrongColumn as StrongColumn
    from cvaudit.report import Report as Report
    from cvaudit.runner import run as run
    from cvaudit.settings import settings_key as settings_key
    from cvaudit.splits.time_split import TimeSplit as TimeSplit
    from cvaudit.wording import counted as counted
    from cvaudit.wording import listed as listed
    from cvaudit.wording import option as option

# Names load on first use, so that `import cvaudit` costs nothing.
_NAMES_BY_MODULE = {
    "auditor": ["audit"],
    "bounds": ["hoeffding_tail", "interval", "rows_needed", "union_bound", "vc_bound"],
    "diagnostics": [
        "bias_variance",
        "complexity_curve",
        "cross_check",
        "holdout_spread",
        "learning_curve",
        "permutation_test",
    ],
    "engine.nested": ["nested_cv"],
    "engine.result": ["NestedResult"],
    "engine.search": ["SearchCV"],
    "errors": [
        "CvauditError",
        "CvauditWarning",
        "FitError",
        "InputError",
        "LedgerError",
        "NotApplicable",
        "PluginError",
        "ReuseError",
        "ReuseWarning",
        "SplitError",
    ],
    "holdout": ["Holdout"],
    "hookspecs": ["hookimpl"],
    "methods.bootstrap": ["bootstrap"],
    "methods.compare": ["compare_models"],
    "methods.comparison": ["Comparison"],
    "methods.leave_one_out": ["leave_one_out"],
    "methods.out_of_bag": ["BootstrapResult", "bootstrap_error"],
    "records": [
        "Batch",
        "Effect",
        "Estimate",
        "Evidence",
        "Finding",
        "Fitted",
        "HiddenSplit",
        "Location",
        "Severity",
        "Split",
        "Sweep",
    ],
    "records.finding": ["Stop"],
    "records.flow": ["Feature", "Flow", "Lesson", "RowChange", "Selection"],
    "records.measurement": [
        "Claim",
        "ColumnQuestion",
        "Measurement",
        "Mistake",
        "Repaired",
        "StrongColumn",
    ],
    "report": ["Report"],
    "runner": ["run"],
    "settings": ["settings_key"],
    "splits.time_split": ["TimeSplit"],
    "wording": ["counted", "listed", "option"],
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("cvaudit")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'cvaudit' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"cvaudit.{_MODULE_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: Any) -> None:
    """Trace the cells that follow `%load_ext cvaudit`."""
    import_module("cvaudit.runner.live_notebook").load(shell)


def unload_ipython_extension(shell: Any) -> None:
    import_module("cvaudit.runner.live_notebook").unload(shell)
