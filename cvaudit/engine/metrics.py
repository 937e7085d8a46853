"""What is known about scikit-learn's metrics: their spoken names, ranges and needs."""

from typing import Literal, NamedTuple

from cvaudit.records import MetricFamily


class Facts(NamedTuple):
    """About one metric function. The range is that of its own value, before any negation.

    `needs` is "positive" where, with two classes, it matters which is the positive one.
    """

    label: str
    of: Literal["classes", "numbers"]
    family: MetricFamily = "other"
    lowest: float | None = 0
    highest: float | None = 1
    is_loss: bool = False
    needs: Literal["", "two rows", "every class", "positive"] = ""


def _error(label: str, family: MetricFamily = "other") -> Facts:
    return Facts(label, "numbers", family, highest=None, is_loss=True)


FACTS = {
    "accuracy_score": Facts("accuracy", "classes", "zero-one"),
    "zero_one_loss": Facts("error rate", "classes", is_loss=True),
    "balanced_accuracy_score": Facts("balanced accuracy", "classes", "balanced-accuracy"),
    "top_k_accuracy_score": Facts("top-k accuracy", "classes"),
    "matthews_corrcoef": Facts("MCC", "classes", lowest=-1, needs="two rows"),
    "cohen_kappa_score": Facts("kappa", "classes", lowest=-1, needs="two rows"),
    "roc_auc_score": Facts("AUC", "classes", "auc", needs="every class"),
    "average_precision_score": Facts("average precision", "classes", needs="positive"),
    "precision_score": Facts("precision", "classes", "precision", needs="positive"),
    "recall_score": Facts("recall", "classes", "recall", needs="positive"),
    "f1_score": Facts("F1", "classes", "f1", needs="positive"),
    "fbeta_score": Facts("F-beta", "classes", needs="positive"),
    "jaccard_score": Facts("Jaccard index", "classes", needs="positive"),
    "positive_likelihood_ratio": Facts("LR+", "classes", highest=None, needs="positive"),
    "negative_likelihood_ratio": Facts(
        "LR-", "classes", highest=None, is_loss=True, needs="positive"
    ),
    "log_loss": Facts("log loss", "classes", "row-mean", highest=None, is_loss=True),
    "brier_score_loss": Facts("Brier score", "classes", "row-mean", is_loss=True),
    "d2_log_loss_score": Facts("D² (log loss)", "classes", lowest=None, needs="two rows"),
    "d2_brier_score": Facts("D² (Brier)", "classes", lowest=None, needs="two rows"),
    "r2_score": Facts("R²", "numbers", lowest=None, needs="two rows"),
    "explained_variance_score": Facts(
        "explained variance", "numbers", lowest=None, needs="two rows"
    ),
    "d2_absolute_error_score": Facts("D² (absolute)", "numbers", lowest=None, needs="two rows"),
    "mean_squared_error": _error("MSE", "row-mean"),
    "mean_absolute_error": _error("MAE", "row-mean"),
    "mean_absolute_percentage_error": _error("MAPE", "row-mean"),
    "mean_squared_log_error": _error("MSLE", "row-mean"),
    "mean_poisson_deviance": _error("Poisson deviance", "row-mean"),
    "mean_gamma_deviance": _error("gamma deviance", "row-mean"),
    "root_mean_squared_error": _error("RMSE"),
    "root_mean_squared_log_error": _error("RMSLE"),
    "median_absolute_error": _error("median absolute error"),
    "mean_pinball_loss": _error("pinball loss"),
    "max_error": _error("largest error"),
}
