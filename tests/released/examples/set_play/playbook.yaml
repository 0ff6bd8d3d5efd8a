# A playbook needs only what it adds to the shipped one, or changes in it.
attacks:
  cut_back: # 11 runs at the near post, and turns back to where 10 has made room
    weight: 3 # called three times as often as an average play
    receivers: [11]
    runs:
      10: [far_post]
      11: [near_post, {step: 6, to: opening, by: [-2, 2]}]

  direct_kick:
    weight: 0 # never called
