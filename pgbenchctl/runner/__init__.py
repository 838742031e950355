"""The runner is the program on the bench host that creates, starts and measures clusters.

It runs on Python 3.10 with psycopg, knows only its plan.json, and imports only the model.
"""
