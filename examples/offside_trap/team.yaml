# The default team, with an offside trap.
name: OffsideTrap
extensions: [trap.py]
