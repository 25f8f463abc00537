from tests.runtime.conftest import build, by_hand, by_hand_source, generated, spec_files

__all__ = ["build", "by_hand", "by_hand_source", "generated", "spec_files"]
