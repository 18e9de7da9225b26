"""Tells people in chat, by mail or through a webhook what needs their attention."""
