"""This package writes a report's answer: the lines that open it, and a sentence to quote."""
