"""Name the statistics of a traced run in plain words."""

import re

from cvaudit import Lesson, listed

_SPELLINGS = {
    "mean": "mean fmean average avg",
    "median": "median",
    "mode": "mode",
    "standard deviation": "std stdev pstdev",
    "standard error": "sem",
    "variance": "var variance pvariance",
    "minimum": "min amin",
    "maximum": "max amax",
    "position of the minimum": "argmin arg_min idxmin",
    "position of the maximum": "argmax arg_max idxmax",
    "range": "ptp",
    "interquartile range": "iqr",
    "sum": "sum",
    "product": "prod product",
    "norm": "norm",
    "quantile": "quantile",
    "percentile": "percentile",
    "skewness": "skew",
    "kurtosis": "kurt kurtosis",
    "correlation": "corr corrwith corrcoef correlation pearsonr pointbiserialr",
    "rank correlation": "spearmanr kendalltau",
    "autocorrelation": "autocorr",
    "covariance": "cov",
    "mutual information": "mutual_info_classif mutual_info_regression mutual_info_score",
    "F-test": "f_classif f_regression f_oneway",
    "t-test": "ttest_ind",
    "chi-squared test": "chi2 chi2_contingency",
    "count": "count counts size len count_nonzero",
    "count of each value": "value_counts bincount",
    "count of distinct values": "nunique n_unique",
    "histogram": "histogram",
    "ranking": "rank rankdata",
    "sorted order": "sort",
    "z-score": "zscore scale",
    "binning": "cut",
    "quantile binning": "qcut",
    "cross-table": "crosstab",
    "singular value decomposition": "svd",
    "eigendecomposition": "eig eigh",
    "summary": "agg aggregate apply transform describe pivot_table",
}
_PLAIN = {name: words for words, names in _SPELLINGS.items() for name in names.split()}
_LONGEST_QUOTE = 40


def statistics_of(lessons: list[Lesson]) -> str:
    """Give what the lessons computed, such as "mean and standard deviation by group"."""
    names = listed(dict.fromkeys(words for lesson in lessons for words in _words(lesson)))
    return f"{names} by group" if all(lesson.is_grouped for lesson in lessons) else names


def described(lessons: list[Lesson]) -> str:
    """Give the statistics, and the user's own expression if they are all of that one."""
    first, *others = {each.subject if each.is_method else each.argument for each in lessons}
    if others or not 0 < len(first) <= _LONGEST_QUOTE:
        return statistics_of(lessons)
    is_plain = all(_plain(lesson.name) for lesson in lessons)
    return f"{statistics_of(lessons)} {'of' if is_plain else 'on'} `{first}`"


def _plain(name: str) -> str | None:
    return _PLAIN.get(name.removeprefix("nan"), name if " " in name else None)


def _words(lesson: Lesson) -> list[str]:
    if lesson.name in ("agg", "aggregate"):
        asked = map(_plain, re.findall(r"'(\w+)'", lesson.argument))
        return [words for words in asked if words] or ["summary"]
    return [_plain(lesson.name) or f"result of {lesson.name}()"]
