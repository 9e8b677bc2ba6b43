"""A call goes through request/, resolve/, execute/ and result/, once each. run.py leads it."""
