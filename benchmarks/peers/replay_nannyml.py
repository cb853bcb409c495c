"""A history of performance with NannyML, from scores and late labels: SCORES LABELS THRESHOLD.

The first 28 days are the reference, and the rest is judged day by day, for all traffic and no segments.
"""

import json
import sys

import nannyml as nml
import pandas as pd

scores_path, labels_path, threshold = sys.argv[1], sys.argv[2], float(sys.argv[3])
frame = pd.read_parquet(scores_path, columns=["transaction_id", "timestamp", "score"])
newest = pd.read_parquet(labels_path).sort_values("timestamp").drop_duplicates("transaction_id", keep="last")
frame["is_fraud"] = (
    frame.pop("transaction_id").isin(newest["transaction_id"][newest["is_fraud"]]).astype("int8")
)
frame["flagged"] = (frame["score"] >= threshold).astype("int8")
frame["timestamp"] = frame["timestamp"].dt.tz_localize(None)
reference = frame["timestamp"] < frame["timestamp"].min().normalize() + pd.Timedelta(days=28)

calculator = nml.PerformanceCalculator(
    y_true="is_fraud",
    y_pred="flagged",
    y_pred_proba="score",
    timestamp_column_name="timestamp",
    problem_type="classification_binary",
    metrics=["roc_auc", "recall", "specificity", "precision", "business_value"],
    business_value_matrix=[[0, -5], [-15, -2]],
    chunk_period="D",
)
history = calculator.fit(frame[reference]).calculate(frame[~reference]).to_df()
print(json.dumps({"days": len(history), "alerts": int(history.xs("alert", axis=1, level=1).sum().sum())}))
