# A striker with the ball, 18 to 30 m from a goal that only its goalie defends.
format: 1
players: [1, 1]
cycles: 100
ball: {x: [23, 34], y: [-12, 12]}
left:
  - {unums: [11], from_ball: true, x: -0.7, y: [-0.3, 0.3], body: [-30, 30]}
  - {unums: [9, 10, 7, 8, 6, 4, 5, 2, 3, 1], x: [12, 22], y: [-20, 20]}
right:
  - {unums: [1], x: [48, 50], y: [-2, 2]}
  - {unums: [2, 3, 4, 5, 6, 7, 8, 9, 10, 11], x: [38, 45], y: [-15, 15]}
rewards: {goal: 1}
