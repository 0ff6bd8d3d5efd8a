# The default team with one more set play:
#   agent2d match --left examples/set_play/team.yaml
name: OneMorePlay
playbook: playbook.yaml
