# The default team, with one behaviour changed in plain Python.
name: LongShots
extensions: [long_shots.py]
