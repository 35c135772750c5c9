"""Fails each request of many resource types in turn, and judges by the cloud's own books."""
