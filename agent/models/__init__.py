"""The gateway to chat models. Every call goes through litellm."""
