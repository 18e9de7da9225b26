"""Messages to chat, mail and webhooks."""
