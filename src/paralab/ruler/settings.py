from dataclasses import dataclass
@dataclass
class EvaluatorSettings:
    c_min: int = 16
    tau: float = 0.2
    cache_size: int = 1_000_000
class RulerSettings: pass
@dataclass
class ReinforceSettings:
    rollouts: int = 5
    exploration: float = 0.0
    clip_negative: bool = False
