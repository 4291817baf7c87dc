"""Chat models. Every call goes through litellm."""
