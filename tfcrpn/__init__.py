"""Detects text at any angle in photos, scans and screenshots."""
