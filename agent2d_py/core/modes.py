"""Play modes (librcsc's `GameMode`).

A mode's side is stored separately: the team that takes a restart, or that committed an offence.
"""

from enum import IntEnum

from agent2d_py.jit.kernel import kernel


class Mode(IntEnum):
    """A play mode. The server's name is the lowercase member name, plus `_l` or `_r` if sided."""

    BEFORE_KICK_OFF = 0
    TIME_OVER = 1
    PLAY_ON = 2
    DROP_BALL = 3
    KICK_OFF = 4
    KICK_IN = 5
    FREE_KICK = 6
    CORNER_KICK = 7
    GOAL_KICK = 8
    INDIRECT_FREE_KICK = 9
    GOAL = 10  # the side is the scoring team
    OFFSIDE = 11
    FOUL_CHARGE = 12
    FOUL_PUSH = 13
    BACK_PASS = 14
    FREE_KICK_FAULT = 15
    CATCH_FAULT = 16
    ILLEGAL_DEFENSE = 17
    PENALTY_SETUP = 18
    PENALTY_READY = 19
    PENALTY_TAKEN = 20
    PENALTY_MISS = 21
    PENALTY_SCORE = 22


@kernel
def is_restart_mode(mode: int) -> bool:
    """Return whether `mode` is a restart taken by one side, such as a kick-in or a free kick."""
    return Mode.KICK_OFF <= mode <= Mode.INDIRECT_FREE_KICK


@kernel
def is_line_up_mode(mode: int) -> bool:
    """Return whether players may `move` to their kick-off positions in `mode`."""
    return mode == Mode.BEFORE_KICK_OFF or mode == Mode.GOAL


@kernel
def is_offense_mode(mode: int) -> bool:
    """Return whether `mode` is the stoppage between an offence and its free kick."""
    return Mode.OFFSIDE <= mode <= Mode.ILLEGAL_DEFENSE


@kernel
def is_shootout_mode(mode: int) -> bool:
    """Return whether `mode` is a phase of the penalty shoot-out."""
    return mode >= Mode.PENALTY_SETUP


@kernel
def is_clock_stopped(mode: int) -> bool:
    """Return whether the game time does not advance in `mode`."""
    return mode <= Mode.TIME_OVER or mode == Mode.GOAL or is_offense_mode(mode)
