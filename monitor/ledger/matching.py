"""What new labels and new scores change for each other.

For the ids that a batch touches, the effect of their labels is worked out twice, with and without the batch,
and the difference is stored. So the order of delivery cannot matter.
"""

import pyarrow as pa

from monitor.events.schema import Label
from monitor.ledger.store import Connection
from monitor.times import WEEK

# A label belongs to the newest row stamped at or before it, or else to the first that follows within this.
EARLY = WEEK

_WORLDS = f"""
    worlds(world) AS (VALUES (1), (-1)),
    owners AS (
        SELECT world, seq, id_high, id_low, time, label, blocked,
               CASE WHEN lag(time) OVER recurrences IS NULL THEN time - {EARLY} ELSE time END AS since,
               lead(time) OVER recurrences AS until
        FROM touched_scores, worlds WHERE world = 1 OR cycle <= $matched
        WINDOW recurrences AS (PARTITION BY world, id_high, id_low, model ORDER BY time)),
    told AS (SELECT * FROM touched_labels, worlds WHERE world = 1 OR cycle <= $matched)
"""

_MOVES = f"""
    INSERT INTO moves BY NAME
    WITH {_WORLDS},
    steps AS (
        SELECT world, owners.seq, feed, greatest(told.time, owners.time) AS known_at,
               coalesce(last_value(nullif(told.label, {Label.DECLINED}) IGNORE NULLS)
                   OVER (history ROWS UNBOUNDED PRECEDING), owners.label) AS label,
               coalesce(last_value(nullif(told.label, {Label.DECLINED}) IGNORE NULLS)
                   OVER (history ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING),
                   owners.label) AS old_label,
               blocked OR bool_or(told.label = {Label.DECLINED})
                   OVER (history ROWS UNBOUNDED PRECEDING) AS blocked,
               blocked OR coalesce(bool_or(told.label = {Label.DECLINED})
                   OVER (history ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), false) AS old_blocked
        FROM owners JOIN told USING (world, id_high, id_low)
        WHERE told.time >= since AND (until IS NULL OR told.time < until)
        -- FRAUD sorts after LEGIT, and so wins at equal times.
        WINDOW history AS (PARTITION BY world, owners.seq ORDER BY told.time, told.label, feed)),
    changes AS (
        SELECT seq, feed, known_at, if(side = 1, label, old_label) AS label,
               if(side = 1, blocked, old_blocked) AS blocked, sum(side * world) AS sign
        FROM steps, worlds AS sides(side) GROUP BY ALL HAVING sign <> 0)
    SELECT $cycle AS cycle, changes.* EXCLUDE (seq),
           touched_scores.* EXCLUDE (seq, cycle, id_high, id_low, label, blocked)
    FROM changes JOIN touched_scores USING (seq)
"""

_UNMATCHED = f"""
    WITH firsts AS (
        SELECT id_high, id_low, min(time) - {EARLY} AS since,
               min(time) FILTER (cycle <= $matched) - {EARLY} AS old_since
        FROM touched_scores GROUP BY ALL)
    SELECT feed, time,
           coalesce(time < since, true)::BIGINT
               - (cycle <= $matched AND coalesce(time < old_since, true))::BIGINT AS unmatched
    FROM touched_labels LEFT JOIN firsts USING (id_high, id_low) WHERE unmatched <> 0
"""


def match(db: Connection, scores: pa.Table, labels: pa.Table, matched: int, cycle: int) -> pa.Table:
    """Stores the moves, given every stored row of the touched ids. Those up to `matched` have theirs.

    Returns the labels that began (1) or ceased (-1) to be `unmatched`, by `feed` and `time`.
    """
    db.register("touched_scores", scores)
    db.register("touched_labels", labels)
    if len(scores):
        db.execute(_MOVES.replace("$matched", str(matched)).replace("$cycle", str(cycle)))
    return db.sql(_UNMATCHED.replace("$matched", str(matched))).to_arrow_table()
