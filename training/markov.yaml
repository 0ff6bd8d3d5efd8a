# Rebuilds nets/markov.npz and the figures in docs/papers.md:
#   agent2d train training/markov.yaml --logs FOLDER_OF_OUTSIDE_MATCHES
# Each match's action table is kept, so that a second run only fits and tests again.
kind: markov
seed: 1
matches: 2000
held_out: 150

shape:
  periods: 4
  history: 3
  min_visits: 20
  back_off: 30

variety:
  formations: [5-2-3.yaml, 4-3-3.yaml]
  kick_error: 5 # degrees
  dash_loss: 0.12
  # Open defences bring the number of goals up to that of matches between other teams.
  behaviours:
    {marking: 0.6, blocking: 0.8, through_pass_blocking: 0.6, goalie_block: 0.5, learned_values: 0.7}
  settings:
    values: {progress: [0.05, 0.2], loss: [0.3, 1.0], pressure: [0.05, 0.3]}
    kicks: {least_shot_chance: [0.1, 0.5], clearance_share: [0.15, 0.45]}
    defence:
      line_shift: [-8, 1]
      mark_radius: [4, 14]
      midfield_mark_radius: [2, 14]
      press_cycles: [0, 6]
      tackle_chance: [0.7, 0.95]
      foul_chance: [0.5, 0.95]

rankings:
  matches: 60
  worse_matches: 30
  worse_players: [2, 7, 9] # a centre back, a midfielder and a winger
  kick_error: 30
