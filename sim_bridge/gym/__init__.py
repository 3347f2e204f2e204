"""The Gymnasium environments. Start with `env.py`; `lerobot_env.py` adapts it to lerobot."""
