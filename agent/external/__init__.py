"""Conversations that another program holds. The proxy and the adapters enter here."""
