"""Multi-agent PPO for the policy slots, and for the action spaces `skills` and `commands`.

`trainer.py` alternates between a source of experience and `learner.py`, which updates the torch
networks. The slots' source is `league_source.py`, whose policies sample inside the kernels. That of
the other action spaces is `vector_env_source.py`.
"""
