"""All that the hook knows of ansible-core's insides. No private name of core stands elsewhere.

Each module lists the names that it uses in a Feature (gate.py). Its callers ask the gate before they
change anything, and do without the whole feature if one name is missing or has another shape.
"""
