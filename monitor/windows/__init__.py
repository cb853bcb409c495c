"""Running tallies, the four views of each window, and what is learned of the traffic.

windows     every view of every window; `views` measures one, by the config's `rules`, into `figures`
tallies     what the views are made from: `running` follows a moving span, `grouped` caps the names
background  what changes slowly, kept between snapshots
lessons     what mature transactions teach: `delay` and `reporting`, `calibration`, `clumping`
estimated   what `nowcast` and the label-free view share
coverage    the gaps in each label feed, from its `rhythm` and `arrivals`
blocking    declined payments that the events do not declare
lineage     each model's role, and its `thresholds`
comparison  models that score the same transactions
weeks       the week-by-week history
"""
