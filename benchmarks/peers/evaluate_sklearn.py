"""Figures of one labelled Parquet file with pandas and scikit-learn: FILE THRESHOLD."""

import json
import sys

import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

path, threshold = sys.argv[1], float(sys.argv[2])
frame = pd.read_parquet(path, columns=["score", "is_fraud", "amount"])
fraud, score, amount = (frame[name].to_numpy() for name in ("is_fraud", "score", "amount"))
flagged = score >= threshold
caught, alarms, missed = fraud & flagged, ~fraud & flagged, fraud & ~flagged
figures = {
    "auc": roc_auc_score(fraud, score),
    "partial_auc": roc_auc_score(fraud, score, max_fpr=0.01),
    "average_precision": average_precision_score(fraud, score),
    "tpr": caught.sum() / fraud.sum(),
    "fpr": alarms.sum() / (~fraud).sum(),
    "precision": caught.sum() / flagged.sum(),
    "cost": 2 * caught.sum() + (5 + 0.02 * amount[alarms]).sum() + (15 + amount[missed]).sum(),
}
print(json.dumps({key: float(value) for key, value in figures.items()}))
