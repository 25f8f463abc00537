"""From a program's definitions to others that mean the same, and are cheaper."""
