from tests.broadcasts.scheduling.conftest import move_to, plan, wake

__all__ = ["move_to", "plan", "wake"]
