# The default tactics in another formation.
name: FourFourTwo
formation: 4-4-2.yaml
