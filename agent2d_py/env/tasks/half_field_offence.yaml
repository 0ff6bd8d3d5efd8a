# Attackers start with the ball near the halfway line, and must score before they lose it.
format: 1
players: [3, 3]
cycles: 300
ball: {x: [5, 20], y: [-20, 20]}
left:
  - {unums: [11], from_ball: true, x: -0.7, y: [-0.3, 0.3], body: [-30, 30]}
  - {unums: [9], x: [8, 24], y: [-26, -8]}
  - {unums: [10], x: [8, 24], y: [8, 26]}
  - {unums: [7, 8, 6, 4, 5, 2, 3, 1], x: [1, 12], y: [-25, 25]}
right:
  - {unums: [1], x: [48, 50], y: [-2, 2]}
  - {unums: [2], x: [28, 38], y: [1, 12]}
  - {unums: [3], x: [28, 38], y: [-12, -1]}
  - {unums: [6, 4, 5, 7, 8, 9, 10, 11], x: [25, 36], y: [-20, 20]}
area: {x: [0, 60]}
ends: [goal, conceded, caught, whistle, lost, out_of_area]
rewards: {goal: 1}
