"""Figures reported by the two papers."""

# Christopoulos 2024, tables 5.5, 5.7, 5.8 and 5.9.
MELANOMA_ACCURACY = {"logistic": 0.855, "nonnegative": 0.868, "attentive": 0.928}
BRFSS_ACCURACY = {"logistic": 0.561, "nonnegative": 0.769, "attentive": 0.785}
MELANOMA_ABLATION = {
    (model, f"width {width}"): accuracy
    for model, row in {
        "nonnegative": (0.868, 0.855, 0.868, 0.855),
        "attentive": (0.892, 0.928, 0.892, 0.880),
    }.items()
    for width, accuracy in zip((64, 128, 256, 512), row, strict=True)
} | {
    ("nonnegative", "cross-entropy, adam"): 0.795,
    ("nonnegative", "cross-entropy, rmsprop"): 0.855,
    ("nonnegative", "focal, alpha 0.5, adam"): 0.807,
    ("nonnegative", "focal, alpha 0.5, rmsprop"): 0.868,
}
# Table 5.6. Its scenarios 2, 1 and 3 have a few, many and all questions as quasi-identifiers.
PRIVACY_ACCURACY = {
    (model, scenario, step): accuracy
    for (model, scenario), pair in {
        ("logistic", "few"): (0.771, 0.765),
        ("logistic", "many"): (0.747, 0.824),
        ("logistic", "all"): (0.639, 0.706),
        ("nonnegative", "few"): (0.843, 0.824),
        ("nonnegative", "many"): (0.831, 0.765),
        ("nonnegative", "all"): (0.783, 0.765),
    }.items()
    for step, accuracy in zip(("anonymized", "then minimized"), pair, strict=True)
} | {(model, "none", "original"): value for model, value in MELANOMA_ACCURACY.items()}
BRFSS_LOSSES = {
    "cross-entropy, adam": 0.599,
    "weighted, adam": 0.769,
    "focal, alpha 0.5, adam": 0.607,
    "focal, alpha 0.7, adam": 0.709,
    "focal, alpha 0.9, adam": 0.764,
}

# Savić et al. In its tables 1 to 4 the F1 is the second column, whatever the heading says: that
# is the one that its text and its table 8 quote.
CLASSIFIER_F1 = {
    outcome: dict(zip(("forest", "svm", "naive-bayes", "knn", "tree"), row, strict=True))
    for outcome, row in {
        "anxiety": (0.484, 0.411, 0.552, 0.458, 0.511),
        "depression": (0.473, 0.413, 0.534, 0.462, 0.515),
        "insomnia": (0.526, 0.533, 0.554, 0.502, 0.515),
        "pain": (0.486, 0.417, 0.517, 0.457, 0.522),
    }.items()
}
# Tables 5 and 6.
REGRESSOR_MAE = {
    "dummy": "6.54, 6.91",
    "linear": "5.31, 7.00",
    "ridge": "5.10, 6.65",
    "lasso": "5.09, 6.48",
    "elastic-net": "5.13, 6.50",
    "kernel-ridge": "5.15, 6.75",
    "svm": "6.52, 6.87",
    "forest": "5.05, 6.69",
    "knn": "6.72, 7.13",
}
IMPUTER_MAE = (5.081, 5.134, 5.307, 5.162, 5.131, 5.157, 5.153, 5.104, 5.120, 5.095, 5.095, 5.081)
# Table 7, for the lasso.
NOISE_MAE = {0.5: 5.33, 0.7: 5.13, 1.0: 5.18, 2.0: 5.08, "no noise": 5.09}
# Tables 8 and 9.
_TRAININGS = [f"{mode}, {n} sites" for mode in ("incremental", "concurrent") for n in (2, 3, 4)]
FEDERATED_F1 = {
    outcome: dict(zip([*_TRAININGS, "pooled"], row, strict=True))
    for outcome, row in {
        "depression": (0.512, 0.507, 0.515, 0.504, 0.519, 0.509, 0.530),
        "pain": (0.542, 0.542, 0.532, 0.548, 0.534, 0.545, 0.542),
    }.items()
}
FEDERATED_MAE = {
    name: f"{short:.2f}, {long:.2f}"
    for name, short, long in zip(
        [*_TRAININGS, "pooled", "dummy"],
        (6.012, 6.472, 6.595, 5.881, 6.404, 6.534, 5.783, 6.541),
        (7.488, 7.226, 7.463, 7.444, 7.427, 7.538, 7.323, 6.909),
        strict=True,
    )
}
