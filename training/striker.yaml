# Trains a striker from random weights, against the goalie of --opponent or else of the input team:
#   agent2d train training/striker.yaml --opponent TEAM --out DIR
kind: ppo
seed: 1
task: striker_vs_goalie
# Starts near the goal are added. From the usual 18 to 30 m, a random striker almost never scores.
task_overrides: {ball: {x: [23, 44], y: [-12, 12]}}
minutes: 3
policies:
  striker: {slot: skills, players: [11], hidden: [64, 64], minibatch_size: 512, samples: true}
discount: 0.99
gae_lambda: 0.9
learning_rate: 0.002
epochs: 2
entropy_weight: 0.01
critic_hidden: [128, 64]
critic_minibatch_size: 256
max_rating_drop: 0.2
test_episodes: 2000
