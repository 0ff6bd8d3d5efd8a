# One penalty of a shoot-out: the taker dribbles from 42.5 m. The others wait in the centre circle.
format: 1
players: [1, 1]
cycles: 170
mode: penalty_ready
side: left
ball: {x: 10, y: 0}
left:
  - {unums: [11], from_ball: true, x: [-0.8, -0.6], y: [-0.2, 0.2]}
  - {unums: [10, 9, 8, 7, 6, 5, 4, 3, 2], x: [-6, 0], y: [-6, 6]}
  - {unums: [1], x: 54.5, y: 25}
right:
  - {unums: [1], x: [39.5, 41], y: [-1, 1]}
  - {unums: [2, 3, 4, 5, 6, 7, 8, 9, 10, 11], x: [0, 6], y: [-6, 6]}
rewards: {goal: 1}
