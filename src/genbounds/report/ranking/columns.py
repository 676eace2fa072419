"""Name the columns of ``ranking.csv`` and ``environments.csv``, for planning to read."""

SCORES = (
    *("kendall_tau", "granulated_tau", "mutual_information"),
    *("sign_error_mean", "sign_error_p90", "sign_error_max"),
)
INTERVALS = tuple(f"{score}_{end}" for score in SCORES for end in ("low", "high"))
RANKING = ("measure", *SCORES, "environments", "worst_setting", "runs", *INTERVALS, "note")
ENVIRONMENTS = (
    *("measure", "varied_setting", "varied_values", "fixed_settings"),
    *("sign_error", "effective_pairs"),
)
