# Trains a striker and a goalie from random weights, against each other:
#   agent2d train training/striker_and_goalie.yaml --out DIR
kind: ppo
seed: 1
task: striker_vs_goalie
# Starts near the goal are added. From the usual 18 to 30 m, a random striker almost never scores.
task_overrides: {ball: {x: [23, 44], y: [-12, 12]}}
sides: [left, right]
minutes: 3
policies:
  striker: &policy
    slot: skills
    players: [11]
    hidden: [64, 64]
    minibatch_size: 512
    samples: true
  goalie:
    <<: *policy
    players: [1]
discount: 0.99
gae_lambda: 0.9
learning_rate: 0.002
epochs: 2
entropy_weight: 0.01
critic_hidden: [128, 64]
critic_minibatch_size: 256
test_episodes: 2000
