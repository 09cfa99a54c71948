"""The DQN trainer."""
