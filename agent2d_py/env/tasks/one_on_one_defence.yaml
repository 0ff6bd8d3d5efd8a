# A defender stands between its empty goal and a striker who has the ball.
format: 1
players: [1, 1]
cycles: 150
ball: {x: [-22, -10], y: [-15, 15]}
left:
  - {unums: [2], from_ball: true, x: [-12, -7], y: [-3, 3]}
  - {unums: [1], x: [-50, -48], y: [-2, 2]}
  - {unums: [3, 6, 4, 5, 7, 8, 9, 10, 11], x: [-36, -26], y: [-18, 18]}
right:
  - {unums: [11], from_ball: true, x: 0.7, y: [-0.3, 0.3], body: [150, 210]}
  - {unums: [9, 10, 7, 8, 6, 4, 5, 2, 3, 1], x: [-16, -4], y: [-24, 24]}
ends: [goal, conceded, caught, whistle, won]
rewards: {won: 1, caught: 1, goal: 1, conceded: -1}
