"""What tests/test_docs.py needs to follow the manual as its reader would."""
