"""Seeded streams with known truth.

stream      Stream and Change: the parameters
scenarios   the named streams, and `config_for`
rows        `all_rows`, `day_rows`: each transaction with its truth
population  `population`: true recall, FPR, AUC and cost at any threshold
events      `all_events`, `daily_events`: what a monitor gets to see, as Arrow tables
source      `SimulatedSource`: the same, for the engine
"""
