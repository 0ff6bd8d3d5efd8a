# Goes on from the team's playbook. Gives formations/playbook.yaml and the figures in docs/set-plays.md:
#   agent2d train training/find_plays.yaml --logs FOLDER_OF_OUTSIDE_MATCHES
# The logs serve only to test the defences. Finished configurations are kept, so a run resumes.
kind: playbook
seed: 3
matches: 60
rivals:
  - {formation: 4-3-3.yaml}
  - {formation: 4-3-3-overload.yaml, defence: {line_shift: -2}}

strategy:
  pairs: 20
  rate: 0.75
  defence_spread: 4
  variety: 6
  narrowing: 0.5
  stamina_price: 0.002
  all_seeing: 0.5
  other_teams: 0.25
  check: 600
  check_horizons: [25, 55, 90]

test: {matches: 20, repeats: 2, horizons: [40, 70]}

# `episodes` are for the first attack, the shape, the second attack and the second defence.
# The commonest restarts get the most. A configuration that is not listed stays as it is.
configurations:
  kick_off: {episodes: [4000], horizons: [25, 55, 90], spread: 6}
  kick_in: {episodes: [0]}
  wide_free_kick: {episodes: [0]}
