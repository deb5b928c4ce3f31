"""The statistics of real listening, and how a world compares with them."""
