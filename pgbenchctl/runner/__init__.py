"""The program shipped to the bench host. It creates, starts and measures clusters.

It runs on Python 3.10 with psycopg, knows only its plan.json, and imports nothing else of ours.
"""
